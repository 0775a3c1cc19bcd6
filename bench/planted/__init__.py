"""Whether replay catches what flashed by, and what polling with `since` costs. docs/benchmarks.md gives the method."""

from bench.planted import browser, imported, polling


def run() -> None:
    imported.messages()
    imported.cuts()
    polling.run()
    browser.run()
