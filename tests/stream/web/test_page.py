"""The status page, in a real browser."""

import os
import urllib.error

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.harness import Daemon, fetch, write_tune

MARKUP = '<img src=x onerror="window.hacked=1"><b>&amp;.flac'


def test_the_page_follows_the_daemon_and_keeps_names_as_text(program, cli, tmp_path):
    flags = ("--codecs", "opus:16k,opus:48k,opus:128k", "--require", "odg >= -2", "--shadow", "psp")
    daemon = Daemon(tmp_path, *flags)
    for n in range(6):
        write_tune(daemon.library / f"{n}.flac", seed=n)
    (daemon.library / MARKUP).write_bytes(b"fLaC")
    os.utime(daemon.library / MARKUP, (0, 0))
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        with daemon:
            page.goto(daemon.url)
            expect(page.locator("h1")).to_have_text("Waiting for audio")
            page.evaluate("window.neverReloaded = true")
            cli("submit", daemon.library, "--wait", "--mqtt-port", daemon.mqtt_port, status=1)
            codec = daemon.settled()["profiles"]["default"]["delivering"]
            expect(page.locator("h1")).to_have_text(f"{codec} is certified")
            expect(page.locator(".failures b")).to_have_text(MARKUP)
            expect(page.locator("tbody tr")).to_have_count(2)
            assert page.locator("figure svg").count() >= 3
            assert page.locator("img").count() == 0
            assert page.evaluate("[window.neverReloaded, window.hacked]") == [True, None]
            assert complaints == []

            backgrounds = set()
            for scheme in ("light", "dark"):
                page.emulate_media(color_scheme=scheme)
                backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
            assert len(backgrounds) == 2
            page.set_viewport_size({"width": 360, "height": 740})
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
            expect(page.get_by_role("alert")).to_be_hidden()
        expect(page.get_by_role("alert")).to_be_visible()
    assert all(url.startswith(daemon.url) for url in requests)


def test_a_web_page_can_neither_read_nor_control_the_daemon(tmp_path):
    with Daemon(tmp_path) as daemon:
        for route, body, headers in (
            ("/api/status", None, {"Host": "rebound.example"}),
            ("/api/pause", b"{}", {"Origin": "http://site.example"}),
        ):
            with pytest.raises(urllib.error.HTTPError, match="403"):
                fetch(daemon.url + route, body, headers)
        assert daemon.status()["paused"] is None
