"""`codecrace serve`."""

from pathlib import Path
from typing import Any, Literal

from stream.cli import options as o
from stream.cli.running import run


@o.takes(
    o.QUESTION,
    o.MIRROR,
    o.CODING,
    o.BROKER,
    {
        "guard": o.Guard,
        "shadow": o.Shadow,
        "deliver": o.flag(
            Literal["leader", "played"],
            "Give jobs the leader (the default), or what a bandit plays.",
            metavar="leader|played",
            group=o.STATISTICS,
        ),
        "scale": o.flag(
            str, "The scale of ratings. Default: 0:100.", metavar="LOW:HIGH", group=o.STATISTICS
        ),
    },
    library=o.flag(list[Path], "A folder of audio. It is only read; repeatable.", metavar="DIR"),
    out=o.flag(Path, "Where the mirror goes.", metavar="DIR"),
    state=o.flag(Path, "Where its records go. Default: ~/.local/state/codecrace.", metavar="DIR"),
    config=o.Config,
    watch=o.flag(bool, "Mirror the whole library, and each change to it.", "--watch/--no-watch"),
    http_host=o.HttpHost,
    http_port=o.HttpPort,
    log_level=o.flag(str, "debug, info (the default), warning or error.", metavar="LEVEL"),
)
def serve(**flags: Any) -> None:
    """Run the daemon, which keeps a mirror current and has a status page.

    Without --watch, it waits for jobs from `submit`, HTTP or MQTT.
    Each setting can also come from a CODECRACE_* variable, or from the --config file.

    Example: codecrace serve --library ~/Music --out ~/Music-small --watch
    """
    from stream import daemon
    from stream.settings import load_settings

    settings = load_settings(**flags)
    run(daemon.serve(settings), settings.log_level)
