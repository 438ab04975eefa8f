"""Logs on stderr: for people on a terminal, and as JSON lines anywhere else."""

import logging
import sys
from collections.abc import MutableMapping
from typing import Any

import structlog

from stream.wording import printable

# These warn of every client that disconnects, and at lower levels they print whole packets.
_NOISY = ("amqtt", "transitions", "mqtt", "watchfiles", "aiohttp.access")


class _Stderr(logging.Handler):
    """Looks `sys.stderr` up each time, since progress bars replace it while they show."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            print(self.format(record), file=sys.stderr, flush=True)
        except OSError:  # a full disk or a closed pipe must not stop the work
            return


def _tame(_logger: Any, _method: str, event: MutableMapping[str, Any]) -> dict[str, Any]:
    return {key: printable(v) if isinstance(v, str) else v for key, v in event.items()}


def configure_logs(level: str) -> None:
    terminal = sys.stderr.isatty()
    common: list[Any] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("%H:%M:%S" if terminal else "iso", utc=not terminal),
        structlog.processors.format_exc_info,
    ]
    render: list[Any] = [structlog.processors.JSONRenderer()]
    if terminal:
        plain = structlog.dev.plain_traceback
        render = [_tame, structlog.dev.ConsoleRenderer(sort_keys=False, exception_formatter=plain)]
    formatter = structlog.stdlib.ProcessorFormatter
    handler = _Stderr()
    handler.setFormatter(
        formatter(foreign_pre_chain=common, processors=[formatter.remove_processors_meta, *render])
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("codecrace").setLevel(level.upper())
    for name in _NOISY:
        logging.getLogger(name).setLevel(logging.CRITICAL)
    structlog.configure(
        processors=[structlog.stdlib.filter_by_level, *common, formatter.wrap_for_formatter],
        logger_factory=lambda *_: logging.getLogger("codecrace"),
        wrapper_class=structlog.stdlib.BoundLogger,
    )
