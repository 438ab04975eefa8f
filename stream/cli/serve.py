"""`codecrace serve`."""

from typing import Any

from stream.cli import options as o
from stream.cli.running import run


@o.takes(
    ("library", "out", "state", "config", "watch", "http_host", "http_port", "log_level"),
    o.QUESTION,
    o.MIRROR,
    o.CODING,
    o.BROKER,
    ("guard", "shadow", "deliver", "scale"),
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
