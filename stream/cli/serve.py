"""`codecrace serve`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from stream.cli import options as o


def _flag(kind: Any, text: str, *names: str, metavar: str | None = None) -> Any:
    return Annotated[kind | None, Option(*names, help=text, metavar=metavar)]


@o.takes(
    o.QUESTION,
    o.CODING,
    o.BROKER,
    library=_flag(list[Path], "A folder that jobs may read; repeatable.", metavar="DIR"),
    out=_flag(Path, "Where outputs go.", metavar="DIR"),
    state=_flag(Path, "Jobs and measurements. Default: ~/.local/state/codecrace.", metavar="DIR"),
    config=o.Config,
    watch=_flag(bool, "Take the libraries' files as they appear.", "--watch/--no-watch"),
    shadow=o.Shadow,
    deliver=_flag(Literal["leader", "played"], "Give jobs the leader, or what a bandit plays."),
    guard=o.Guard,
    scale=_flag(str, "The scale of ratings. Default: 0:100.", metavar="LOW:HIGH"),
    http_host=o.HttpHost,
    http_port=o.HttpPort,
    log_level=_flag(str, "debug, info, warning or error."),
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
