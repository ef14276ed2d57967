import os
from functools import cache

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.api import serving
from tests.integration.workbench.browsers import launch
from tests.integration.workbench.user import User

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def launched():
    with sync_playwright() as playwright:
        yield cache(lambda name: launch(playwright, name))


@pytest.fixture
def browser(request, launched):
    name = getattr(request, "param", os.environ.get("WORKBENCH_BROWSER", "chromium"))
    if not (browser := launched(name)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not on PATH")
    return browser


@pytest.fixture
def api(request):
    with serving(**getattr(request, "param", {})) as api:
        yield api


@pytest.fixture
def user(browser, api, tmp_path):
    """Fails a test on any script error, breach of the policy or request to another server."""
    faults, origin = [], str(api.base_url)

    def on_console(message):
        # Chromium logs each refused or failed request, and the page is meant to meet some.
        is_refusal = "Failed to load" in message.text and "/v1/" in message.location["url"]
        if message.type == "error" and not is_refusal:
            faults.append(message.text)

    def on_request(sent):
        if origin not in sent.url and not sent.url.startswith(("about:", "data:")):
            faults.append(sent.url)

    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page = context.new_page()
        page.on("console", on_console)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", on_request)
        yield User(page, origin, tmp_path)
    assert faults == []
