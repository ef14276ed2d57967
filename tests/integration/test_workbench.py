"""The workbench in Debian's Chromium. Expected figures come from statsmodels and scikit-learn."""

import gzip
import json
import os
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright
from sklearn.neighbors import NearestNeighbors
from statsmodels.api import OLS

from tests.api import ok, serving
from tests.data import HOMES, data_path

QUIET = ["background-networking", "component-update", "sync", "quic"]
BILL = ["bill_length_mm", "bill_depth_mm"]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        flags = [f"--disable-{feature}" for feature in QUIET]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def api(request):
    with serving(**getattr(request, "param", {})) as api:
        yield api


@pytest.fixture
def page(browser, api):
    """Fails a test on any script error, breach of the policy or request to another server."""
    faults, origin = [], str(api.base_url)

    def on_console(message):
        # Chromium logs each refusal of the API, and the page is meant to meet some.
        is_refusal = "status of 4" in message.text and "/v1/" in message.location["url"]
        if message.type in ("error", "warning") and not is_refusal:
            faults.append(message.text)

    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page = context.new_page()
        page.on("console", on_console)
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: origin in sent.url or faults.append(sent.url))
        policy = page.goto(origin).headers["content-security-policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy
        yield page
    assert faults == []


@pytest.fixture
def penguins():
    return data_path("messy/penguins.csv")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def settle(page):
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def upload(page, path):
    with page.expect_file_chooser() as chooser:
        button(page, "Choose a file").click()
    chooser.value.set_files(path)
    expect(page.locator("#fit")).to_be_visible()
    settle(page)


def fit(page, target, kind, features=None, **fields):
    page.select_option("[name=target]", target)
    page.select_option("[name=kind]", kind)
    for box in page.locator("#features input:enabled").all() if features else []:
        box.set_checked(box.get_attribute("value") in features)
    for name, value in fields.items():
        page.fill(f"#fit [name={name}]", value)
    button(page, "Fit").click()
    settle(page)


def predict(page, row):
    for name, value in row.items():
        page.locator("#predict").get_by_label(name).fill(str(value))
    button(page, "Predict").click()
    settle(page)


def table(page, caption):
    rows = page.get_by_role("table", name=caption).locator("tbody tr").all()
    return [row.locator("td").all_inner_texts() for row in rows]


def fact(page, step, name):
    return page.locator(f"#{step} dt:text-is({json.dumps(name)}) + dd").inner_text()


def drawn_plots(page):
    page.wait_for_function("() => [...document.images].every((image) => image.naturalWidth)")
    return [image.get_attribute("alt") for image in page.locator("#plots img").all()]


def commands(page, step):
    return page.locator(f"#{step} pre").all_inner_texts()


def run(command, folder, **variables):
    env = {"PATH": os.environ["PATH"], **variables}
    return subprocess.check_output(["sh", "-c", command], cwd=folder, env=env, timeout=60)


def test_from_a_messy_file_to_an_interval(page, penguins):
    upload(page, penguins)
    expect(page.locator("#data .warnings")).to_contain_text("missing=NA")
    page.get_by_label("Word for missing").fill("NA")
    button(page, "Read the file again").click()
    settle(page)
    expect(page.locator("#data .warnings")).to_have_count(0)
    assert ["sex", "text", "11", "2 distinct: male, female"] in table(page, "Columns")

    fit(page, "body_mass_g", "linear", ["flipper_length_mm", "sex"])
    rows = pl.read_csv(penguins, null_values="NA").drop_nulls()
    terms = rows.select(1.0, "flipper_length_mm", pl.col("sex") == "male").to_numpy()
    reference = OLS(rows["body_mass_g"].to_numpy(), terms).fit()
    estimates = {term: float(estimate) for term, estimate, *_ in table(page, "Coefficients")}
    names = ["(intercept)", "flipper_length_mm", "sex[male]"]
    wanted = dict(zip(names, reference.params, strict=True))
    assert estimates == pytest.approx(wanted, rel=1e-4)
    expect(page.locator("#model .warnings")).to_contain_text("11 rows")
    assert drawn_plots(page) == ["The fit along flipper_length_mm", "Residuals against predictions"]

    predict(page, {"flipper_length_mm": 210})
    new = reference.get_prediction([1, 210, 1])  # The form offers the commoner sex, male.
    assert float(fact(page, "predict", "body_mass_g")) == pytest.approx(new.predicted[0], rel=1e-4)
    interval = list(map(float, fact(page, "predict", "95% of new rows").split(" to ")))
    assert interval == pytest.approx(new.conf_int(obs=True)[0], rel=1e-4)


def test_neighbours_are_listed_and_the_axes_can_change(page, penguins):
    upload(page, penguins)
    fit(page, "species", "knn", BILL, k="3")
    point = [45.13, 15.27]
    predict(page, dict(zip(BILL, point, strict=True)))
    rows = pl.read_csv(penguins, null_values="NA").with_row_index().drop_nulls(BILL)
    _, (nearest,) = NearestNeighbors(n_neighbors=3).fit(rows[BILL].to_numpy()).kneighbors([point])
    wanted = [(str(row["index"]), row["species"]) for row in rows[nearest].to_dicts()]
    assert [(row[0], row[-1]) for row in table(page, "Neighbours")] == wanted

    page.get_by_label("Across").select_option(BILL[1])
    settle(page)
    assert drawn_plots(page) == [
        f"Decision regions over {BILL[1]} and {BILL[0]}",
        "Error against k",
    ]


def test_an_error_is_shown_and_its_way_out_works(page, penguins):
    upload(page, penguins)
    fit(page, "species", "logistic")
    expect(page.locator("#fit").get_by_role("alert")).to_contain_text("ridge")
    expect(page.locator("#model")).to_be_hidden()
    fit(page, "species", "logistic", ridge="1")
    expect(page.locator("#fit .problem")).to_be_hidden()
    assert fact(page, "model", "ridge") == "1"


def test_a_file_that_is_no_table_is_refused_in_words(page):
    page.set_input_files("#file", {"name": "a.pdf", "mimeType": "", "buffer": b"%PDF-1.7"})
    expect(page.locator("#data").get_by_role("alert")).to_contain_text("not a table format")


def test_promote_and_roll_back(page, api):
    upload(page, HOMES)
    fit(page, "price", "linear")
    page.get_by_label("Make this version live").uncheck()
    fit(page, "price", "knn")
    for before, action, after in [(1, "Promote 2", 2), (2, "Roll back to 1", 1)]:
        assert ok(api.get("/v1/models/homes"))["version"] == before
        button(page, action).click()
        settle(page)
        assert ok(api.get("/v1/models/homes"))["version"] == after
        assert [f"homes@{after}", "live"] in [row[:2] for row in table(page, "Versions of homes")]
    page.reload()
    page.get_by_label("Stored model").select_option("homes")
    expect(page.locator("#model h3")).to_have_text("homes@1: price by least squares")


def test_markup_and_quotes_stay_text_on_the_page_and_in_curl(page, tmp_path):
    names = ["<script>", "<img src=x onerror=alert(1)>", "it's $(exit 1)"]
    rows = [(x, f"<b>{x % 2}</b>", 3 * x + x % 2) for x in range(12)]
    path = tmp_path / """it's "odd"; [a,b].csv"""
    pl.DataFrame(rows, names, orient="row").write_csv(path)
    upload(page, path)
    fit(page, names[2], "linear")
    predict(page, {"<script>": 5})
    assert [row[0] for row in table(page, "Columns")] == names
    assert table(page, "Coefficients")[1][:2] == ["<script>", "3"]
    assert drawn_plots(page)[0] == "The fit along <script>"
    expect(page.locator("body script, body b, img:not(#plots img)")).to_have_count(0)

    for step in ["data", "fit", "model"]:
        for command in commands(page, step):
            run(f"{command} --fail", tmp_path)
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")
    reply = json.loads(run(*commands(page, "predict"), tmp_path))
    assert reply["predictions"] == pytest.approx([15])


@pytest.mark.parametrize("suffix", ["parquet", "jsonl", "csv.gz"])
def test_a_dropped_file_is_read_by_its_name(page, tmp_path, suffix):
    homes = pl.read_csv(HOMES)
    homes.write_parquet(tmp_path / "homes.parquet")
    homes.write_ndjson(tmp_path / "homes.jsonl")
    (tmp_path / "homes.csv.gz").write_bytes(gzip.compress(HOMES.read_bytes()))
    carried = page.evaluate_handle(
        """([name, bytes]) => {
          const carried = new DataTransfer();
          carried.items.add(new File([new Uint8Array(bytes)], name));
          return carried;
        }""",
        [f"homes.{suffix}", list((tmp_path / f"homes.{suffix}").read_bytes())],
    )
    page.dispatch_event("#drop", "drop", {"dataTransfer": carried})
    expect(page.locator("#data h3")).to_have_text("homes: 60 rows")


def test_the_mixture_by_keyboard_alone(page):
    def tab_to(locator):
        for _ in range(60):
            page.keyboard.press("Tab")
            if locator.evaluate("(node) => node === document.activeElement"):
                return
        pytest.fail(f"Tab does not reach {locator}")

    def press(name):
        tab_to(button(page, name))
        page.keyboard.press("Enter")
        settle(page)

    press("Draw the example mixture")
    expect(page.locator("#data h3")).to_have_text("mixture: 200 rows")
    tab_to(page.locator("[name=kind]"))
    page.keyboard.press("ArrowDown")
    press("Fit")
    expect(page.locator("#model-title")).to_be_focused()
    assert drawn_plots(page) == ["Decision regions over x1 and x2", "Error against k"]
    assert any("theory/plots/boundary.png" in command for command in commands(page, "model"))
    press("Predict")
    assert [row[0] for row in table(page, "Classes")] == ["Blue", "Orange"]


def test_a_long_fit_shows_progress_and_can_be_cancelled(page, api):
    x = np.random.default_rng(0).normal(size=(100_000, 8))
    api.upload("large", pl.DataFrame(x).with_columns(y=np.sin(3 * x).sum(axis=1)))
    page.reload()
    page.get_by_label("Stored dataset").select_option("large")
    page.select_option("[name=kind]", "network")
    button(page, "Fit").dblclick()
    page.wait_for_function("() => document.querySelector('progress').value > 0")
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.locator("#cancel").click()
    expect(page.locator("#fit").get_by_role("alert")).to_contain_text("cancel")
    assert ok(api.get("/v1/models"))["total"] == 0


@pytest.mark.parametrize("api", [{"admin_keys": "boss", "predict_keys": "app"}], indirect=True)
def test_it_asks_until_it_has_an_admin_key(page, tmp_path):
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("button", name="Cancel").click()
    expect(page.locator("#data").get_by_role("alert")).to_contain_text("needs a key")
    expect(dialog).to_be_hidden()

    button(page, "Draw the example mixture").click()
    for reason, key in [("ADMIN_KEYS", "wrong"), ("not one of", "app"), ("predict key", "boss")]:
        expect(dialog).to_be_visible()
        expect(dialog).to_contain_text(reason)
        page.get_by_label("Admin key").fill(key)
        page.keyboard.press("Enter")
    fit(page, "y", "linear")
    assert drawn_plots(page) == ["Decision regions over x1 and x2"]
    assert "boss" not in page.content()
    assert json.loads(run(*commands(page, "data"), tmp_path, NEARFIT_KEY="boss"))["n_rows"] == 200


def test_a_command_can_be_copied(page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    upload(page, HOMES)
    button(page, "Copy").click()
    expect(button(page, "Copied")).to_be_visible()
    assert [page.evaluate("() => navigator.clipboard.readText()")] == commands(page, "data")


def test_a_phone_needs_no_sideways_scrolling(page, penguins):
    page.set_viewport_size({"width": 320, "height": 640})
    upload(page, penguins)
    fit(page, "body_mass_g", "linear", model="a-long-name-" * 5)
    predict(page, {})
    assert len(drawn_plots(page)) == 2
    assert float(fact(page, "predict", "body_mass_g")) > 0
    assert page.evaluate("() => document.documentElement.scrollWidth") <= 320
