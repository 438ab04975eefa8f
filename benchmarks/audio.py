"""The audio layer's cost beside `lame` and `ffmpeg`, and its memory on a long audiobook.

    python -m benchmarks.audio [--library DIR] [--hours 10] [measure transcode guard memory]
    python -m benchmarks.audio --library DIR quality

Times are CPU seconds, each peer alternating with us in the same run.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

from benchmarks.timing import FFMPEG, cpu, run
from stream.audio.decode import AudioFile, read_clip
from stream.audio.grading import grade_output
from stream.audio.guard import transcode_guarded
from stream.audio.measure import measure_clip
from stream.audio.pcm import write_pcm
from stream.audio.source import probe
from stream.audio.synthetic import write_library
from stream.audio.transcode import transcode
from stream.model.audio import AUDIO_SUFFIXES, clip_count, clip_offset
from stream.model.codecs import parse_codec, parse_codecs

FFMPEG_SETTINGS = {
    "opus:96k": ("-c:a", "libopus", "-b:a", "96k"),
    "mp3:v2": ("-c:a", "libmp3lame", "-q:a", "2"),
    "aac:128k": ("-c:a", "aac", "-b:a", "128k"),
}
# The peak is read from the kernel's own record of this process, which starts afresh at exec.
MEMORY_PROBE = """
import sys
from pathlib import Path
from stream.model.codecs import parse_codec
from stream.audio.transcode import transcode
transcode(Path(sys.argv[1]), Path(sys.argv[2]), parse_codec(sys.argv[3]))
print(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


def measurement(files: Sequence[Path], scratch: Path) -> None:
    """A clip's decode, encodes, decodes and grades, against `lame` on a WAV made beforehand."""
    wav, mp3 = scratch / "clip.wav", scratch / "clip.mp3"
    measure_clip(files[0], 0.5, [parse_codec("mp3:v2")], ["peaq"])
    for offset, qualities in enumerate([(2,), (0, 2, 4, 5)]):
        codecs = [parse_codec(f"mp3:v{quality}") for quality in qualities]
        ours = theirs = 0.0
        for path in files[:12]:
            run(*FFMPEG, "-ss", offset, "-t", 10, "-i", path, wav)
            ours += cpu(partial(measure_clip, path, offset, codecs, ["peaq"]))
            for quality in qualities:
                theirs += cpu(partial(run, "lame", "--silent", f"-V{quality}", wav, mp3))
                theirs += cpu(
                    partial(run, "lame", "--silent", "--decode", mp3, scratch / "out.wav")
                )
        print(f"MP3 measurement, {len(codecs)} a clip: {ours / theirs:.2f} times lame's time")


def transcoding(files: Sequence[Path], scratch: Path) -> None:
    for name, settings in FFMPEG_SETTINGS.items():
        codec = parse_codec(name)
        target = scratch / f"out{codec.extension}"
        ours = theirs = 0.0
        for path in files[:8]:
            ours += cpu(partial(transcode, path, target, codec))
            theirs += cpu(partial(run, *FFMPEG, "-i", path, "-vn", *settings, target))
        print(f"transcode to {name}, verified: {ours / theirs:.2f} times ffmpeg's time")


def guarding(files: Sequence[Path], scratch: Path, start: str, floor: float) -> None:
    """The guard's time against a plain transcode, and its bytes against a full search."""
    ladder, target = parse_codecs("music"), scratch / "out.part"
    measure_clip(files[0], 0, ladder[:1], ["peaq"])
    chosen: Counter[str] = Counter()
    plain = guarded = size = least = 0.0
    for path in files:
        plain += cpu(partial(transcode, path, target, parse_codec(start)))
        began = time.process_time()
        written = transcode_guarded(path, target, parse_codec(start), ladder, floor)
        guarded += time.process_time() - began
        size += (smallest := target.stat().st_size)
        chosen[written.codec] += 1
        if written.grades and not written.grades.met:
            print(f"  no setting passes on {path.name}")
        elif written.grades:
            if (lowest := grade_output(AudioFile(path), target, floor).lowest) < floor:
                print(f"  {path.name} reaches only {lowest:.3f} when it is read back")
            for lower in reversed(ladder[: ladder.index(parse_codec(written.codec))]):
                transcode(path, target, lower)
                if grade_output(AudioFile(path), target, floor).lowest < floor:
                    break
                smallest = target.stat().st_size
        least += smallest
    seconds = sum(probe(path).seconds for path in files)
    print(f"guard at {floor:g} from {start}: {guarded / plain:.2f} times a plain transcode's time")
    print(f"  {size / 1e6:.2f} MB, {size / 125 / seconds:.0f} kbit/s: {dict(chosen.most_common())}")
    print(f"  {size / least - 1:.1%} more bytes than a full search")


def quality(files: Sequence[Path]) -> None:
    """Mean scores over two clips of each file, to set beside those of listening tests."""
    codecs = parse_codecs("opus:128k,opus:96k,opus:80k,mp3:v5,opus:64k")
    clips = []
    for path in files:
        seconds = probe(path).seconds
        for offset in {clip_offset(seconds, clip_count(seconds) * n // 3) for n in (1, 2)}:
            clips.append(measure_clip(path, offset, codecs, ["quality", "peaq"]))
    for codec in codecs:
        found = [clip[codec.name] for clip in clips if clip]
        score, peaq = (fmean(values[name] for values in found) for name in ("quality", "peaq"))
        print(f"{codec.name}: quality {score:.2f}, 5 + ODG {5 - 4 * peaq:.2f}, {len(found)} clips")


def memory(scratch: Path, hours: float, codecs: str) -> None:
    """Peak resident memory while transcoding a mono audiobook at 16 kHz."""
    speech, book = scratch / "speech.wav", scratch / "book.flac"
    write_pcm(speech, read_clip(write_library(scratch / "voice", 4)[3], 0))
    run(*FFMPEG, "-i", speech, "-ar", 16_000, scratch / "loop.wav")
    loop = ("-stream_loop", -1, "-i", scratch / "loop.wav", "-t", hours * 3600)
    run(*FFMPEG, *loop, "-compression_level", 0, book)
    for codec in parse_codecs(codecs):
        command = [sys.executable, "-c", MEMORY_PROBE, book, scratch / "book.part", codec.name]
        peak = int(subprocess.check_output(list(map(str, command))))
        print(f"{hours:g} hours to {codec.name}: {peak * 1024 / 1e6:.0f} MB at the peak")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["measure", "transcode", "guard", "memory"])
    parser.add_argument("--library", type=Path, help="a folder of audio; default: generated")
    parser.add_argument("--start", default="opus:96k", help="the guard's first setting")
    parser.add_argument("--floor", type=float, default=4.2)
    parser.add_argument("--hours", type=float, default=0.25, help="the audiobook's length")
    parser.add_argument("--book-codecs", default="opus:24k,mp3:32k,aac:32k")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        found = options.library.rglob("*") if options.library else write_library(scratch / "in", 12)
        files = sorted(path for path in found if path.suffix.lower() in AUDIO_SUFFIXES)
        parts = {
            "measure": partial(measurement, files, scratch),
            "transcode": partial(transcoding, files, scratch),
            "guard": partial(guarding, files, scratch, options.start, options.floor),
            "quality": partial(quality, files),
            "memory": partial(memory, scratch, options.hours, options.book_codecs),
        }
        if unknown := set(options.parts) - set(parts):
            parser.error(f"there is no part {min(unknown)!r}; use {', '.join(parts)}")
        for name in options.parts:
            parts[name]()


if __name__ == "__main__":
    main()
