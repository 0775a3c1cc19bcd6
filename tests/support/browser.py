"""Real Chromium, driven by Playwright."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from playwright.sync_api import Browser, sync_playwright

from tests.support.rigs import need


@contextmanager
def chromium(*switches: str) -> Iterator[Browser]:
    program = need("chromium")
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=program, args=switches)) as browser,
    ):
        yield browser
