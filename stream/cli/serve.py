"""`codecrace serve`."""

from pathlib import Path
from typing import Any, Literal

from stream.cli import options as o


@o.takes(
    o.QUESTION,
    o.CODING,
    o.MIRROR,
    o.BROKER,
    library=o.flag(list[Path], "A folder that jobs may read; repeatable.", metavar="DIR"),
    out=o.flag(Path, "Where outputs go.", metavar="DIR"),
    state=o.flag(Path, "Jobs and measurements. Default: ~/.local/state/codecrace.", metavar="DIR"),
    config=o.Config,
    watch=o.flag(bool, "Take the libraries' files as they appear.", "--watch/--no-watch"),
    shadow=o.Shadow,
    deliver=o.flag(Literal["leader", "played"], "Give jobs the leader, or what a bandit plays."),
    guard=o.Guard,
    scale=o.flag(str, "The scale of ratings. Default: 0:100.", metavar="LOW:HIGH"),
    http_host=o.HttpHost,
    http_port=o.HttpPort,
    log_level=o.flag(str, "debug, info, warning or error."),
)
def serve(**flags: Any) -> None:
    """Run the daemon: take jobs over MQTT, learn the best codec, and transcode.

    Each setting can also come from a CODECRACE_* variable, or from the --config file.

    Example: codecrace serve --library ~/Music --out ~/Music-small --watch
    """
    import asyncio

    from stream import daemon
    from stream.cli.logs import configure_logs
    from stream.settings import load_settings

    settings = load_settings(**flags)
    configure_logs(settings.log_level)
    asyncio.run(daemon.serve(settings))
