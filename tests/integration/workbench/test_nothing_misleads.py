"""What the page shows belongs to the inputs, the version and the data that it stands beside."""

import pytest
from playwright.sync_api import expect

from tests.api import ok
from tests.data import HOMES
from tests.integration.workbench.user import also_in_firefox, numbers


@pytest.fixture
def doubling_then_tripling(api):
    for factor in (2, 3):
        api.upload("line", {"x": [1.0, 2.0, 4.0, 8.0], "y": [factor * x for x in (1, 2, 4, 8)]})
        api.fit("line", "line", "y")


@also_in_firefox
@pytest.mark.usefixtures("doubling_then_tripling")
def test_predict_follows_a_rollback_and_names_its_version(user, api):
    user.visit("#predict?model=line&version=2").fill("x", 5).press("Predict")
    expect(user.answer()).to_have_text("15")
    user.step("Versions").press("Roll back to 1").step("Predict")
    expect(user.answer()).to_have_text("10")
    user.sees("From version 1 live")

    ok(api.put("/v1/models/line/live", json={"version": 2}))
    user.press("Predict").sees("From version 2 live")
    expect(user.answer()).to_have_text("15")
    user.choose("Version", "1: Least squares").sees("From version 1 not live")


@pytest.mark.usefixtures("doubling_then_tripling")
def test_an_old_prediction_does_not_stay_beside_new_inputs(user):
    user.visit("#predict?model=line").fill("x", 5).press("Predict")
    expect(user.answer()).to_have_text("15")
    user.fill("x", 6)
    expect(user.answer()).to_have_count(0)

    user.drop(user.file("new.csv", "x\n1.5\n")).press("Score the file")
    download = user.button("Download the scored file")
    expect(download).to_be_visible()
    user.choose("Version", "1: Least squares")
    expect(download).to_have_count(0)


@also_in_firefox
def test_a_narrow_interval_keeps_the_digits_that_tell_its_ends_apart(user, api):
    y = [20000.525 + (0.003 if row % 2 else -0.003) for row in range(20)]
    api.upload("exact", {"x": [row // 2 / 3 for row in range(20)], "y": y})
    api.fit("exact", "exact", "y")
    user.visit("#predict?model=exact").press("Predict")
    # 1.734 is t(0.95, 18), and the leverage at the mean is 1/20.
    half = 1.734 * 0.003 * (20 / 18 * 21 / 20) ** 0.5
    shown = numbers(user.card("The answer").locator(".answer").inner_text())
    assert shown[:3] == pytest.approx([20000.525, 20000.525 - half, 20000.525 + half], abs=6e-4)


def test_the_fit_form_outlives_a_rereading_but_not_its_file(user):
    user.visit().drop(HOMES).step("Fit").choose("Column to predict", "rooms").tick("age", False)
    user.method("Least squares").unfold("Settings").fill("Ridge penalty", 7)
    user.choose("Predict it as", "A class")
    user.step("Data").choose("Type of area", "Number").step("Fit").unfold("Settings")
    assert (user.chosen("Column to predict"), user.chosen("Predict it as")) == ("rooms", "A class")
    assert user.ticked() == ["area", "district", "price", "sold_fast"]
    expect(user.control("Ridge penalty")).to_have_value("7")

    user.drop(user.file("homes.csv", "rooms,age\n1,20\n2,30\n4,35\n")).press("Replace it")
    user.step("Fit").choose("Column to predict", "rooms").method("Least squares").unfold("Settings")
    assert (user.chosen("Predict it as"), user.ticked()) == ("Decide for me", ["age"])
    expect(user.control("Ridge penalty")).to_have_value("")


def test_neighbours_are_not_given_the_values_of_other_rows(user, api):
    api.upload("homes", HOMES)
    api.fit("near", "homes", "price", "knn", features=["area", "age"], k=1)
    header, *lines = HOMES.read_text().splitlines()
    api.delete("/v1/datasets/homes")
    api.upload("homes", "\n".join([header, *reversed(lines)]))
    user.visit("#predict?model=near").press("Predict").sees("has changed since the fit")
    assert len(user.table("Similar rows")[0]) == 3
