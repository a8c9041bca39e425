"""For the tests of both pages."""

import pytest

api = pytest.importorskip("playwright.sync_api")
expect = api.expect
expect.set_options(timeout=20_000)


def is_wider_than_its_window(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
