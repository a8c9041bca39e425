"""For the tests of both pages."""

import pytest

api = pytest.importorskip("playwright.sync_api")
expect = api.expect
expect.set_options(timeout=20_000)


def is_wider_than_its_window(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def click_twice(first, second):
    """A slow double click, whose second half lands on `second` once that takes clicks."""
    first.click()
    second.hover()
    second.evaluate(
        """control => control.dispatchEvent(
            new MouseEvent("click", { detail: 2, bubbles: true, cancelable: true }))"""
    )
