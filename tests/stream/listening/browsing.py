"""Real test servers, and a real browser whose sound can be inspected."""

import io
import json
import re
import signal
import urllib.request
import wave
from contextlib import contextmanager

import numpy as np

from tests.harness import CODECRACE, eventually
from tests.warm import Command

SIZES = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True},
}

# Keeps the last 0.68 s that went to the loudspeakers, a moment after each change of sound.
_TAP = """
const { connect } = AudioNode.prototype, { start } = AudioBufferSourceNode.prototype;
let tap;
AudioNode.prototype.connect = function (to) {
  if (to instanceof AudioDestinationNode)
    connect.call(this, (tap ??= new AnalyserNode(this.context, { fftSize: 32768 })));
  return connect.call(this, to);
};
window.listen = (when) => new Promise(function poll(resolve) {
  if (tap.context.currentTime < when) return setTimeout(poll, 5, resolve);
  const samples = new Float32Array(32768);
  tap.getFloatTimeDomainData(samples);
  resolve([...samples].join());
});
window.later = (seconds) => listen(tap.context.currentTime + seconds);
AudioBufferSourceNode.prototype.start = function (when, offset) {
  start.call(this, when, offset);
  window.latest = listen(when + 0.05);
};
"""


class Server:
    """A `codecrace` command that serves a test. It is interrupted when the block ends."""

    def __init__(self, folder, *arguments):
        self._out, self._err = folder / "stdout", folder / "stderr"
        for path in (self._out, self._err):
            path.write_text("")
        command = [CODECRACE, *map(str, arguments), "--workers", "1"]
        self.process = Command(command, self._out, self._err, folder)

    def __enter__(self):
        def address():
            assert self.process.poll() is None, self.err
            return re.search(r"http://[\d.]+:\d+", self.out + self.err)

        try:
            self.url = eventually(address)[0]
        except BaseException:
            self.process.kill()
            raise
        return self

    def __exit__(self, failure, *_):
        self.process.send_signal(signal.SIGINT)
        try:
            self.process.wait(30)
        finally:
            self.process.kill()
        assert failure or "Traceback" not in self.err, self.err

    out = property(lambda self: self._out.read_text())
    err = property(lambda self: self._err.read_text())


def request(url, body=None):
    """The status, the headers but for the date, and the body."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        response = direct.open(url, None if body is None else json.dumps(body).encode(), 60)
    except urllib.error.HTTPError as refusal:
        response = refusal
    with response:
        headers = {name: value for name, value in response.headers.items() if name != "Date"}
        return response.status, headers, response.read()


def get_json(url):
    return json.loads(request(url)[2])


def samples_of(wav):
    with wave.open(io.BytesIO(wav)) as file:
        return np.frombuffer(file.readframes(file.getnframes()), "<i2") / 32768


@contextmanager
def visit(browser, size, url):
    """A page that must fit its screen, and raise no error."""
    with browser.new_context(**SIZES[size]) as context:
        page, complaints = context.new_page(), []
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("console", lambda m: "Content Security" in m.text and complaints.append(m.text))
        page.add_init_script(_TAP)
        page.goto(url)
        yield page
        assert fits(page) and complaints == []


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def heard(page, after=None):
    """What was played up to just after the latest switch, or up to `after` seconds from now."""
    return np.array(
        page.evaluate("latest" if after is None else f"later({after})").split(","), float
    )


def place_in(version, sound):
    """Where in `version` the end of `sound` was played from, or None. Fades are passed over."""
    for back in (100, 700):
        piece = sound[-back : -back + 32]
        windows = np.lib.stride_tricks.sliding_window_view(version, len(piece))
        if len(found := np.flatnonzero(np.abs(windows - piece).max(axis=1) < 1e-4)) == 1:
            return int(found[0]) + back
    return None


def check_switch(page, play_first, play_second, before, after):
    """On a busy machine the browser can miss the moment that it set, so it has three tries."""
    for tries_left in (2, 1, 0):
        play_first()
        heard(page)
        play_second()
        try:
            return _check_switch(heard(page), before, after)
        except AssertionError:
            if not tries_left:
                raise
    return None


def _check_switch(sound, before, after):
    """`sound` is `before` and then `after`, with no jump in position, and faded between."""
    end = place_in(after, sound)
    assert end is not None, "the new version is not playing"
    places = np.arange(end - len(sound), end) % len(after)
    edges = np.minimum(np.minimum(places, len(after) - 1 - places) / 240, 1)
    old, new = before[places] * edges, after[places] * edges
    switch = np.flatnonzero(np.abs(sound - new) > 1e-4)[-1] - 240
    assert switch > 1000, "the switch was not recorded"

    def error(at):
        ramp = np.clip((np.arange(len(sound)) - at) / 240, -1, 1)
        return np.abs(sound - np.where(ramp < 0, -ramp * old, ramp * new))[at - 700 :].max()

    assert min(map(error, range(switch - 20, switch + 120))) < 2e-3
