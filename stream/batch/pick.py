"""Comes to a verdict on a folder, and delivers nothing."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from stream.batch.folder import enroll, nothing_to_sample
from stream.engine import open_engine
from stream.library.scan import scan
from stream.model.profile import DEFAULT
from stream.model.status import ProfileStatus, Show, Warn
from stream.settings import Settings


@dataclass(frozen=True)
class Picked:
    """How the race ended, and the files that were not sampled."""

    status: ProfileStatus
    lossy: int
    unreadable: dict[Path, str]


async def pick(settings: Settings, show: Show, warn: Warn) -> Picked:
    """Come to a verdict on the settings' one library."""
    [folder] = settings.library
    async with open_engine(settings, batch=True, delivering=False) as engine:
        files, faults = await enroll(engine, await asyncio.to_thread(scan, folder, warn), show)
        await engine.carry_out([])
        status = (await engine.until(lambda status: status.settled(show))).profiles[DEFAULT]
    if not status.pool.clips:
        raise nothing_to_sample(folder, files, faults)
    return Picked(status, sum(not status.profile.transcodes(file) for file in files), faults)
