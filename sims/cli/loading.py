"""The files that `replay` and `compare` are pointed at."""

from pathlib import Path

from sims.trace import Trace, read_trace
from sims.workloads import PREFIX, workload
from strategies import InputError
from strategies.quality import parse_quality
from stream.cli.output import warn


def load_trace(source: str, codecs: str | None, quality: str | None = None) -> Trace:
    """A file or a synthetic workload, with a warning for clips that had to be left out."""
    if source.startswith(PREFIX):
        return workload(source.removeprefix(PREFIX), codecs)
    if Path(source).is_dir():
        raise InputError(f"{source} is a folder; make a trace of it first, with `codecrace trace`")
    if codecs is None and quality is not None:
        codecs = parse_quality(quality).codecs
    trace = read_trace(source, codecs)
    if trace.left_out:
        total = trace.left_out + len(trace.clips)
        warn(f"warning: left out {trace.left_out:,} of {total:,} clips, for lacking a codec")
    return trace
