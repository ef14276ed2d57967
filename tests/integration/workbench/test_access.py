"""The page on a phone, by keyboard, and to the rules of axe-core."""

import os

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.data import HOMES, ROOT
from tests.integration.workbench.user import also_in_firefox

AXE = ROOT / "node_modules" / "axe-core" / "axe.min.js"
OUT_OF_SIGHT = """() => [...document.querySelectorAll("main :is(button, a, select, input, .card)")]
  .filter((node) => node.getBoundingClientRect().right > innerWidth)
  .map((node) => node.outerHTML.slice(0, 80))"""


def every_screen(user, api, table, target):
    """Stops at each step, with all that it can show unfolded."""

    def unfolded(name):
        user.page.evaluate("() => document.querySelectorAll('details').forEach((d) => d.open = 1)")
        user.page.evaluate("() => new Promise(requestAnimationFrame)")
        user.wait()
        return name

    name, path = "a-long-name-" * 5, user.file(f"{'x' * 60}.csv", table)
    api.upload("other", table)
    api.fit(name, "other", target, "knn")
    user.visit()
    yield "start"
    user.drop(path)
    yield unfolded("data")
    user.step("Fit").choose("Column to predict", target).fill("Model name", name)
    user.method("Least squares")
    yield unfolded("fit")
    user.method("Automatic").fit()
    yield unfolded("model")
    user.step("Predict").press("Predict").drop(path).press("Score the file")
    yield unfolded("predict")
    user.step("Check").choose("Dataset", "other")
    yield unfolded("check")
    user.step("Versions").choose("Compare on", "Each version's own test")
    yield unfolded("versions")
    user.press("Delete this model")
    yield "dialog"


@pytest.mark.parametrize(("scheme", "target"), [("light", "price"), ("dark", "sold_fast")])
def test_axe_finds_nothing(user, api, scheme, target):
    if not AXE.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("axe-core needs: npm install")
    user.page.emulate_media(color_scheme=scheme)
    user.page.add_init_script(path=AXE)
    found = [
        (screen, violation["id"], violation["nodes"][0]["html"][:120])
        for screen in every_screen(user, api, pl.read_csv(HOMES), target)
        for violation in user.page.evaluate(
            "() => axe.run({ preload: false, resultTypes: ['violations'] })"
        )["violations"]
    ]
    assert found == []


@also_in_firefox
def test_long_names_stay_on_a_phones_screen(user, api):
    user.page.set_viewport_size({"width": 320, "height": 640})
    table = pl.read_csv(HOMES).with_columns(pl.col("district") + "y" * 60)
    table = table.rename(lambda name: name + "_" * 70)
    for screen in every_screen(user, api, table, "price" + "_" * 70):
        width = user.page.evaluate("() => document.documentElement.scrollWidth")
        assert (screen, width <= 320, user.page.evaluate(OUT_OF_SIGHT)) == (screen, True, [])


@also_in_firefox
def test_the_whole_way_by_keyboard(user):
    keyboard = user.visit().page.keyboard

    def use(control, key="Enter"):
        control.wait_for()
        for _ in range(40):
            keyboard.press("Tab")
            if control.evaluate("(node) => node === document.activeElement"):
                keyboard.press(key)
                return user.wait()
        pytest.fail(f"Tab does not reach {control}")

    use(user.button("a made-up bike hire"))
    use(user.control("Column to predict"), "b")
    use(user.button("Fit"))
    title = user.page.get_by_role("heading", name="Your model")
    expect(title).to_be_focused(timeout=180_000)
    use(user.wait().page.get_by_role("link", name="Predict with this model"))
    use(user.button("Predict"))
    expect(user.answer()).to_have_accessible_name("bikes")
