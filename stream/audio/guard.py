"""The guard: the smallest setting at which every clip of the delivered file meets a floor.

The file is encoded and graded in full. Its hardest clips are then encoded alone, which is cheap,
to find the setting to try next. Only a graded whole file is ever delivered.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from stream.audio.codecs import Codec
from stream.audio.decode import AudioFile
from stream.audio.grading import Report, grade_output, score
from stream.audio.measure import Clip
from stream.audio.model import NO_CAPS, USUAL_STYLE, Caps, Grades, Style, Written
from stream.audio.tags import read_tags
from stream.audio.transcode import finish, refuse_overwriting, write_audio

_MOST_PROBES = 3
# A probe pays only where the file has this many clips for each one probed.
_CLIPS_PER_PROBE = 3
# On real music, a grade's distance from PEAQ's best falls about as this power of the bitrate.
_BEST_ODG, _BEST_QUALITY = 0.22, 5.0
_DECAY = 1.7


@dataclass
class _Bracket:
    """The rungs of a ladder that are still in question: those between `failed` and `passed`."""

    ladder: Sequence[Codec]
    floor: float
    failed: int
    passed: int

    def narrow(self, rung: int, found: float) -> int | None:
        """Take a rung's grade, and guess the lowest that passes. None once that is known."""
        if found >= self.floor:
            self.passed = rung
        else:
            self.failed = rung
        left = range(self.failed + 1, self.passed)
        if not left:
            return None
        best = _BEST_QUALITY if self.floor >= 1 else _BEST_ODG
        shortfall = max(best - found, 0.01) / max(best - self.floor, 0.01)
        needed = self.ladder[rung].rank * shortfall ** (1 / _DECAY)
        return min(left, key=lambda other: abs(self.ladder[other].rank - needed))


def transcode_guarded(
    source: Path,
    target: Path,
    start: Codec,
    ladder: Sequence[Codec],
    floor: float,
    caps: Caps = NO_CAPS,
    style: Style = USUAL_STYLE,
) -> Written:
    """As `transcode`, with the lowest setting of `ladder` that meets `floor`, or else its highest.

    A floor from 1 to 5 is on quality, and one below 1 on ODG.
    A file with nothing to grade is written with `start`.
    """
    refuse_overwriting(target, source)
    recording, tags = AudioFile(source, caps, keep=True), read_tags(source)
    ladder = sorted({*ladder, start}, key=lambda codec: (codec.rank, codec.name))
    bracket = _Bracket(ladder, floor, failed=-1, passed=len(ladder))
    trial = target.with_name(f"{target.name}.trial.part")
    rung: int | None = ladder.index(start)
    try:
        while rung is not None:
            draft = write_audio(recording, tags, trial, ladder[rung])
            report = grade_output(recording, trial, floor)
            if report.lowest >= floor or bracket.passed == len(ladder):
                trial.replace(target)
                kept = draft, report
            if not report.clips:
                break
            rung = bracket.narrow(rung, report.lowest)
            if rung is not None and len(report.clips) >= _CLIPS_PER_PROBE:
                rung = _probe(bracket, rung, [Clip(source, at, caps) for at in _hardest(report)])
    finally:
        trial.unlink(missing_ok=True)
    return _with_grades(finish(target, kept[0], style), kept[1], floor)


def _hardest(report: Report) -> list[float]:
    count = min(len(report.clips) // _CLIPS_PER_PROBE, _MOST_PROBES)
    return sorted(report.clips, key=report.clips.__getitem__)[:count]


def _probe(bracket: _Bracket, guess: int, clips: Sequence[Clip]) -> int | None:
    """Rule out the rungs on which these clips fail, and give the next to try in full."""
    probed = replace(bracket)
    rung: int | None = guess
    while rung is not None:
        lowest = _BEST_QUALITY
        for clip in clips:
            if lowest >= bracket.floor and not clip.silent:
                heard = clip.heard(clip.encode(bracket.ladder[rung]))
                lowest = min(lowest, score(clip.reference.grade(heard), bracket.floor))
        rung = probed.narrow(rung, lowest)
    chosen = min(probed.passed, len(bracket.ladder) - 1)
    bracket.failed = chosen - 1
    return chosen if chosen < bracket.passed else None


def _with_grades(written: Written, report: Report, floor: float) -> Written:
    if not report.clips:
        return written
    odgs, qualities = zip(*((grade.odg, grade.quality) for grade in report.grades), strict=True)
    met = report.lowest >= floor
    grades = Grades(min(odgs), fmean(odgs), met, min(qualities), fmean(qualities))
    note = f"no setting meets the floor of {floor:g}: {written.codec} reaches {report.lowest:.3f}"
    return replace(written, grades=grades, notes=written.notes + (() if grades.met else (note,)))
