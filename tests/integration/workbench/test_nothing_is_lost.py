"""Stored data, running fits and live models change only when the user knows of it."""

import pytest
from playwright.sync_api import expect

from tests.api import ok
from tests.data import HOMES
from tests.integration.workbench.user import also_in_firefox
from tests.slow_fit import draw_wave, try_slow_fit

THEIRS = "x\n1\n2\n"


def n_rows(api, name):
    return ok(api.get(f"/v1/datasets/{name}"))["n_rows"]


def jobs(user):
    return user.page.get_by_role("log", name="Fits")


@also_in_firefox
def test_a_stale_tab_asks_before_it_replaces_a_dataset(user, api):
    user.visit()
    api.upload("homes", THEIRS)
    user.drop(HOMES)
    expect(user.dialog).to_contain_text("already a dataset called “homes”")
    user.press("Cancel").drop(HOMES).press("Keep both: save as “homes-2”")
    assert (n_rows(api, "homes"), n_rows(api, "homes-2")) == (2, 60)

    api.upload("homes-2", THEIRS)
    user.choose("Type of rooms", "Text")
    expect(user.dialog).to_contain_text("“homes-2” was changed elsewhere")
    api.upload("homes-2", THEIRS + "3\n")
    user.press("Replace it")
    expect(user.dialog).to_contain_text("It has 3 rows")
    assert n_rows(api, "homes-2") == 3
    user.press("Replace it").sees("60 rows")
    assert n_rows(api, "homes-2") == 60


@pytest.mark.parametrize("api", [{"admin_keys": "boss", "key": "boss"}], indirect=True)
def test_a_cancelled_key_prompt_does_not_lead_to_a_silent_replacement(user, api):
    api.upload("homes", THEIRS)
    user.visit().press("Cancel").drop(HOMES)
    user.page.get_by_label("Admin key").fill("boss")
    user.press("Use this key")
    expect(user.dialog).to_contain_text("already a dataset called “homes”")
    assert n_rows(api, "homes") == 2


@also_in_firefox
def test_a_running_fit_can_be_cancelled_after_a_reload_an_outage_and_a_second_fit(user, api):
    draw_wave(api)
    user.visit("#fit?dataset=wave").choose("Column to predict", "y").method("Neural network")
    user.unfold("Settings").fill("Hidden units", 2000).fill("Ridge penalty", 0)
    user.choose("How to test it", "Do not test it").button("Fit").dblclick()
    slow = jobs(user).locator(".job", has_text="“wave-y”")
    try:
        expect(slow.get_by_role("progressbar")).to_be_visible()
        assert ok(api.get("/v1/jobs"))["total"] == 1
        user.reload().choose("Column to predict", "y").fill("Model name", "second")
        user.method("Least squares").press("Fit")
        expect(user.button("Cancel", slow)).to_be_visible()

        user.page.context.set_offline(True)
        user.sees("The server is not answering").press("Cancel", slow)
        expect(slow).to_contain_text("It was not cancelled")
        user.page.context.set_offline(False)
        user.press("Cancel", slow)
        expect(slow).to_contain_text("was cancelled, and nothing was saved")
        assert api.get("/v1/models/wave-y").status_code == 404
    finally:
        for job in ok(api.get("/v1/jobs"))["items"]:
            api.delete(f"/v1/jobs/{job['id']}")


def test_a_fit_from_elsewhere_is_shown_and_its_end_is_not_missed(user, api):
    draw_wave(api)
    slow = ok(try_slow_fit(api), 202)
    expect(jobs(user.visit())).to_contain_text("“slow”")
    api.delete(f"/v1/jobs/{slow['id']}")
    expect(jobs(user)).to_contain_text("was cancelled")
    user.press("Dismiss")

    # The page hears no more of this fit until it has been loaded again.
    api.upload("homes", HOMES)
    user.visit("#fit?dataset=homes").choose("Column to predict", "price").method("Least squares")
    user.page.route("**/v1/jobs/*", lambda route: route.abort())
    expect(jobs(user.press("Fit"))).to_contain_text("“homes-price”")
    api.finished(ok(api.get("/v1/jobs"))["items"][0])
    user.page.goto("about:blank")
    user.page.unroute("**/v1/jobs/*")
    expect(jobs(user.visit())).to_contain_text("Version 1 is now live")
    user.press("Open it").sees("How good is it?")


def test_a_refit_starts_from_the_stored_settings(user, api):
    api.upload("homes", HOMES)
    first = api.fit(
        *("cost", "homes", "price"),
        features=["rooms", "area", "age"],
        categorical=["rooms"],
        ridge=0.5,
        log_target=True,
        basis={"age": {"kind": "spline", "knots": [0, 30, 70]}},
        interactions=[["area", "rooms"]],
        validation={"method": "holdout", "fraction": 0.3, "seed": 4},
    )
    user.visit().follow("homes").step("Fit").sees("Started from the settings of “cost”").fit()
    second = ok(api.get("/v1/models/cost@2"))
    assert second["spec"] == first["spec"] | {"live": False}
    assert ok(api.get("/v1/models/cost"))["version"] == 1


@also_in_firefox
def test_a_model_of_another_target_goes_live_only_when_the_user_agrees(user, api):
    api.upload("homes", HOMES)
    api.fit("cost", "homes", "price")
    user.visit("#model?model=cost").press("Refit").choose("Column to predict", "age")
    expect(user.control("Model name")).to_have_value("homes-age")
    user.method("Least squares").fill("Model name", "cost").tick("Make it live when it is fitted")
    user.fit()
    expect(user.dialog).to_contain_text("It predicts “age”, not “price”")
    user.press("Cancel")
    assert ok(api.get("/v1/models/cost"))["targets"] == ["price"]
    user.press("Make 2 live").press("Make version 2 live")
    assert ok(api.get("/v1/models/cost"))["targets"] == ["age"]


def test_deleting_asks_first(user, api):
    api.upload("homes", HOMES)
    for _ in range(2):
        api.fit("cost", "homes", "price")
    user.visit("#versions?model=cost&dataset=homes").press("Delete").press("Cancel")
    assert ok(api.get("/v1/models/cost/versions"))["total"] == 2
    user.press("Delete").press("Delete it")
    assert ok(api.get("/v1/models/cost/versions"))["total"] == 1
    user.press("Delete this model").press("Delete it").sees("No model yet")
    user.step("Data").press("Delete").press("Delete it").sees("Drop a file")
    assert ok(api.get("/v1/datasets"))["total"] == 0
