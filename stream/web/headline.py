"""The top of the status page in words: what a profile is doing, and what needs the operator."""

from collections.abc import Iterator

from stream.model.advice import advise, ffmpeg_arguments
from stream.model.status import CONTESTED, EngineStatus, LinkStatus, ProfileStatus
from stream.wording import count

Notice = tuple[str, str]
"""A tone, and a text."""


def answer(shown: ProfileStatus) -> tuple[str, str]:
    """A headline, and what it means. It names a setting only once that is decided."""
    profile, verdict, jobs = shown.profile, shown.verdict.as_dict(), shown.jobs
    _, *explanation = advise(verdict)
    if not (verdict["measurements"] or shown.pool.files):
        if jobs["queued"] or jobs["running"]:
            return "Reading the library", "No file so far needs transcoding."
        if shown.mirror.files:
            copied = count(shown.mirror.files, "file")
            return "Nothing to transcode", f"The mirror holds {copied}, and none needs encoding."
        if jobs["failed"]:
            return "No audio could be read", "The failures below say why."
        return "Waiting for audio", "Send some with codecrace submit, or start with --watch."
    if profile.settings.deliver == "played":
        return "Learning from the jobs", f"{shown.delivery} No setting is certified this way."
    if len(profile.codecs) == 1:
        return f"Transcoding to {profile.codecs[0].name}", "There is no other setting to compare."
    if verdict["status"] == "racing":
        doing = "Waiting for ratings" if profile.rated else "Measuring your library"
        return doing, shown.delivery
    if verdict["status"] != "certified":
        lacking = verdict["status"] == "infeasible"
        headline = "No setting is good enough" if lacking else "No setting is certified"
        return headline, " ".join([*explanation, shown.delivery])
    if profile.settings.guard is not None:
        mean = f"For the library's average, {verdict['codec']} is certified."
        return "Each file gets its own setting", f"{shown.delivery} {mean}"
    arguments = f"In ffmpeg's terms: {ffmpeg_arguments(verdict)}"
    return f"{verdict['codec']} is certified", " ".join([*explanation, arguments])


def daemon_notices(status: EngineStatus, link: LinkStatus) -> Iterator[Notice]:
    """Why all work waits, and what to do about it."""
    for outage in status.outages:
        yield "bad", f"Work is paused: {outage.message}. It goes on once that is mended."
    if link.contested:
        yield "bad", f"Jobs may go astray: {CONTESTED}"
    elif not link.connected:
        yield "bad", f"No broker answers at {link.address}. Queued jobs go on, and results wait."
    if status.draining:
        running = count(status.jobs["running"], "file")
        yield "warn", f"Stopping: it finishes {running} in hand. The rest stay queued."
    if status.paused == "operator":
        yield "warn", "Paused by the operator. Run codecrace resume to go on."
    if status.unwatched:
        yield "warn", f"New files are noticed late, by scanning: {status.unwatched}."


def profile_notices(shown: ProfileStatus) -> Iterator[Notice]:
    """The same for one profile, the gravest first."""
    if shown.fault:
        yield "bad", f"Measuring is at fault: {shown.fault}."
    if shown.mirror.refusal:
        yield "warn", f"Nothing was pruned: {shown.mirror.refusal}."
    if unreadable := shown.verdict.details.get("unreadable"):
        yield "warn", f"{count(unreadable, 'clip')} could not be read. The log names the files."
    if missed := shown.mirror.missed:
        yield "warn", f"{count(missed, 'file')} fell short of the floor even at the top setting."
    if shown.deciding and shown.pool.files and shown.verdict.status != "racing":
        progress = f"{count(shown.measured, 'measurement')} since the daemon started"
        waiting = "" if shown.ready else " Jobs wait until that is done."
        yield "busy", f"The library has changed, so it is measured again ({progress}).{waiting}"
    if shown.ready and shown.mirror.outdated:
        outputs = count(shown.mirror.outdated, "output")
        old = f"{outputs} came before the present certificate or settings"
        yield "busy", f"{old}. Run codecrace redo to bring the mirror in line."
