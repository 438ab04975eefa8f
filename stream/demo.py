"""The whole product in one run: a daemon, a folder sent to it over MQTT, and the race."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from stream.background import background
from stream.batch.folder import PROFILE, Show, Warn, scan, show_race
from stream.daemon import open_daemon
from stream.mqtt.submitter import Submitter
from stream.settings import Settings
from stream.web.status import describe_engine


@dataclass(frozen=True)
class Outcome:
    status: dict[str, Any]
    results: list[dict[str, Any]]


async def run_demo(
    settings: Settings, show: Show, tell: Warn, finished: Callable[[Outcome], None], stay: bool
) -> None:
    """Call `finished` when every job and strategy has. With `stay`, the daemon then runs on."""
    paths = scan(settings.library[0], tell)
    async with open_daemon(settings) as daemon:
        engine, learner = daemon.engine, daemon.engine.learners[PROFILE]
        await engine.pulse.until(lambda: daemon.link.connected)
        tell(f"Sending {len(paths):,} files over {daemon.link.broker}. Watch at {daemon.url}")
        submitter = Submitter(paths, None, lambda: show("transcoded", submitter.ended, len(paths)))

        async def work_once_all_are_in() -> None:
            await engine.pulse.until(lambda: engine.queue.accepted == len(paths))
            await engine.pause(False)

        await engine.pause(True)  # so that every strategy starts on the same pool
        async with background(work_once_all_are_in(), show_race(engine, show)):
            await submitter.run(daemon.link.broker, wait=True, patience=60)
            await engine.pulse.until(lambda: not (learner.deciding or learner.shadowing))
        finished(Outcome(describe_engine(engine), list(submitter.results.values())))
        if stay:
            tell(f"Still running at {daemon.url}. Press Ctrl-C to stop.")
            await asyncio.Event().wait()
