"""The guard: a small setting at which every clip of the delivered file meets a floor.

The clips that look hardest are encoded alone, which is cheap, to find a setting. The file is then
graded while it is encoded, and the first clip that fails is the next to be tried alone. Only a
file that has been graded from end to end is ever delivered.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from stream.audio.decode import AudioFile
from stream.audio.grading import Report, grade_stream, score
from stream.audio.measure import Clip
from stream.audio.pcm import Samples
from stream.audio.tags import Tags, read_tags
from stream.audio.tonality import most_tonal
from stream.audio.transcode import Draft, finish, refuse_overwriting, write_audio
from stream.model.audio import NO_CAPS, USUAL_STYLE, Caps, Grades, Style, Written, clip_count
from stream.model.codecs import Codec

# Trying a clip alone pays only where the file has this many.
_FEWEST_CLIPS = 3
_CLIPS_PER_SUSPECT, _MOST_SUSPECTS = 20, 3
# A file's quality lies near its clips' mean, so with many clips it is well above the worst.
_MOST_CLIPS_GRADED_WHOLE = 6


class _Scale(NamedTuple):
    """On real music, a score's distance from the `best` falls as the bitrate to the `decay`.

    With a `margin`, a clip alone has to pass by that much, and a rung on which it should not is
    not tried. That saves encodes, and gives up the proof that the next lower rung fails.
    """

    best: float
    decay: float
    margin: float


_ODG, _QUALITY = _Scale(0.22, 1.7, 0.0), _Scale(5.0, 2.4, 0.04)


@dataclass
class _Bracket:
    """The rungs of a ladder that are still in question: those between `failed` and `passed`."""

    ladder: Sequence[Codec]
    floor: float
    scale: _Scale
    failed: int
    passed: int

    def narrow(self, rung: int, found: float, hasty: bool = False) -> int | None:
        """Take a rung's score, and guess the lowest that passes. None once that is known."""
        if found >= self.floor:
            self.passed = rung
        else:
            self.failed = rung
        shortfall = max(self.scale.best - found, 0.01) / max(self.scale.best - self.floor, 0.01)
        needed = self.ladder[rung].rank * shortfall ** (1 / self.scale.decay)
        left = range(self.failed + 1, self.passed)
        if hasty:
            return next((other for other in left if self.ladder[other].rank >= needed), None)
        return min(left, key=lambda other: abs(self.ladder[other].rank - needed), default=None)

    def probe(self, clip: Clip, rung: int, found: float) -> int:
        """Given a clip's score on one rung, rule out those on which it fails, and give the next."""
        alone = replace(self, floor=self.floor + self.scale.margin)
        while (guess := alone.narrow(rung, found, hasty=bool(self.scale.margin))) is not None:
            rung, found = guess, self.score(clip, guess)
        chosen = min(alone.passed, len(self.ladder) - 1)
        self.failed = chosen - 1
        return chosen

    def score(self, clip: Clip, rung: int) -> float:
        return score(clip.reference.grade(clip.heard(clip.encode(self.ladder[rung]))), self.floor)


def transcode_guarded(
    source: Path,
    target: Path,
    start: Codec,
    ladder: Sequence[Codec],
    floor: float,
    caps: Caps = NO_CAPS,
    style: Style = USUAL_STYLE,
) -> Written:
    """As `transcode`, with a low setting of `ladder` that meets `floor`, or else its highest.

    A floor from 1 to 5 is on quality, and one below 1 on ODG.
    A file with nothing to grade is written with `start`.
    """
    refuse_overwriting(target, source)
    audio, tags = AudioFile(source, caps, keep=True), read_tags(source)
    ladder = sorted({*ladder, start}, key=lambda codec: (codec.rank, codec.name))
    top, long = len(ladder) - 1, clip_count(audio.seconds) >= _FEWEST_CLIPS
    bracket = _Bracket(ladder, floor, _QUALITY if floor >= 1 else _ODG, failed=-1, passed=top + 1)
    rung: int | None = ladder.index(start)
    if long and top:
        rung = _first_rung(audio, bracket, ladder.index(start))
    trial = target.with_name(f"{target.name}.trial.part")
    try:
        while rung is not None:
            draft, report = _try(audio, tags, trial, ladder[rung], floor, last=rung == top)
            if report.lowest >= floor or rung == top:
                trial.replace(target)
                kept = draft, report
            if not report.clips:
                break
            tried, rung = rung, bracket.narrow(rung, report.lowest)
            hardest = min(report.clips, key=report.clips.__getitem__)
            probing = long and rung is not None and report.clips[hardest] < floor
            if probing and not (clip := Clip(source, hardest, caps)).silent:
                rung = bracket.probe(clip, tried, report.lowest)
                rung = rung if rung < bracket.passed else None
    finally:
        trial.unlink(missing_ok=True)
    return _with_grades(finish(target, kept[0], style), kept[1], floor)


def _first_rung(audio: AudioFile, bracket: _Bracket, start: int) -> int:
    count = min(1 + clip_count(audio.seconds) // _CLIPS_PER_SUSPECT, _MOST_SUSPECTS)
    suspects = (Clip(audio.path, offset, audio.caps) for offset in most_tonal(audio, count))
    scores = {clip: bracket.score(clip, start) for clip in suspects if not clip.silent}
    if not scores:
        return start
    hardest = min(scores, key=scores.__getitem__)
    return bracket.probe(hardest, start, scores[hardest])


def _try(
    audio: AudioFile, tags: Tags, path: Path, codec: Codec, floor: float, last: bool
) -> tuple[Draft, Report]:
    """Encode and grade a file. Unless this is the last resort, give up where a clip fails."""
    report = Report()
    whole = floor < 1 or clip_count(audio.seconds) <= _MOST_CLIPS_GRADED_WHOLE

    def listen(pairs: Iterator[tuple[Samples, Samples]]) -> bool:
        nonlocal report
        report = grade_stream(pairs, audio.seconds, floor, whole, give_up=not last)
        return last or report.lowest >= floor

    return write_audio(audio, tags, path, codec, listen), report


def _with_grades(written: Written, report: Report, floor: float) -> Written:
    if not report.clips:
        return written
    odgs, qualities = zip(*((grade.odg, grade.quality) for grade in report.grades), strict=True)
    met = report.lowest >= floor
    grades = Grades(min(odgs), fmean(odgs), met, min(qualities), fmean(qualities))
    note = f"no setting meets the floor of {floor:g}: {written.codec} reaches {report.lowest:.3f}"
    return replace(written, grades=grades, notes=written.notes + (() if met else (note,)))
