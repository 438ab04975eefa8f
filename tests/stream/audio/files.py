"""Makes small audio files, and reads them back with programs that share no code with ours."""

import json
import subprocess

import numpy as np
from mutagen.flac import FLAC, Picture

from stream.audio.codecs import parse_codec
from stream.audio.model import NO_CAPS, USUAL_STYLE
from stream.audio.pcm import write_pcm
from stream.audio.transcode import transcode

OPUS, MP3, AAC = CODECS = [parse_codec(name) for name in ("opus:96k", "mp3:v2", "aac:128k")]
# One white pixel.
PNG = bytes.fromhex(
    "89504e470d0a1a0a0000000d49484452000000010000000108000000003a7e9b55"
    "0000000a49444154789c63f80f0001010100b138f6140000000049454e44ae426082"
)


def sound(seconds=0.5, rate=44_100, channels=2, seed=0):
    """A tone with overtones in pulsing noise, different in each channel."""
    t = np.arange(round(seconds * rate)) / rate
    noise = np.random.default_rng(seed).normal(size=(channels, len(t) + 3))
    dull = noise[:, 3:] + 2 * noise[:, 2:-1] + 2 * noise[:, 1:-2] + noise[:, :-3]
    pitches = 220 + 57 * np.arange(channels)[:, None]
    tones = sum(np.sin(2 * np.pi * k * pitches * t) / k for k in range(1, 6))
    return (0.15 * tones + 0.004 * dull * (1.2 + np.sin(9 * t))).astype(np.float32)


def write(path, seconds=0.5, rate=44_100, channels=2, **tags):
    write_pcm(path, sound(seconds, rate, channels), rate)
    if tags:
        flac = FLAC(path)
        flac.update(tags)
        flac.save()
    return path


def add_picture(path, data=PNG, kind=3, mime="image/png"):
    picture, flac = Picture(), FLAC(path)
    picture.data, picture.type, picture.mime = data, kind, mime
    flac.add_picture(picture)
    flac.save()


def convert(source, codec, caps=NO_CAPS, style=USUAL_STYLE):
    """The output's path, and what `transcode` said of it."""
    target = source.with_name(f"out{codec.extension}.part")
    written = transcode(source, target, codec, caps, style)
    return target.replace(target.with_suffix("")), written


class Tools:
    def __init__(self, program):
        self._program = program

    def run(self, name, *arguments, **more):
        command = [self._program(name), *map(str, arguments)]
        return subprocess.run(command, check=True, capture_output=True, **more).stdout

    def ffmpeg(self, *arguments):
        return self.run("ffmpeg", "-v", "error", "-nostdin", "-y", *arguments)

    def recode(self, source, name, *options):
        self.ffmpeg("-i", source, *options, source.with_name(name))
        return source.with_name(name)

    def picture(self, path, size="64x48", *options):
        self.ffmpeg("-f", "lavfi", "-i", f"testsrc=s={size}", "-frames", 1, *options, path)
        return path.read_bytes()

    def ffprobe(self, path):
        shown = ("-show_streams", "-show_format", "-show_chapters")
        return json.loads(self.run("ffprobe", "-v", "error", *shown, "-of", "json", path))

    def decode(self, path, channels, *options):
        raw = self.ffmpeg("-i", path, *options, "-f", "f32le", "-")
        return np.frombuffer(raw, np.float32).reshape(-1, channels).T
