import pytest
from playwright.sync_api import expect, sync_playwright

from tests.harness import write_tune


@pytest.fixture(scope="module")
def browser(program):
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture(scope="session")
def tunes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my tunes")
    for n in range(6):
        write_tune(folder / f"{n}.flac", seed=n)
    return folder
