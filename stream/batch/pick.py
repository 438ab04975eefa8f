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
from stream.wording import count, describe_saving


@dataclass(frozen=True)
class Picked:
    """How the race ended, and the files that were not sampled."""

    status: ProfileStatus
    lossy: int
    unreadable: dict[Path, str]

    @property
    def saving(self) -> list[str]:
        """What the leader, if there is one, makes of the library's size."""
        pool, leader = self.status.pool, self.status.leader
        saving = describe_saving(pool.bytes, self.status.predicted_bytes(leader))
        return [f"For {count(pool.files, 'file')}, {saving}."] if leader else []

    @property
    def unsampled(self) -> list[str]:
        lossy = f"Not sampled, being lossy: {count(self.lossy, 'file')}. See --lossy."
        return [lossy] if self.lossy else []


async def pick(settings: Settings, show: Show, warn: Warn) -> Picked:
    """Come to a verdict on the settings' one library."""
    [folder] = settings.library
    async with open_engine(settings, batch=True, delivering=False, warn=warn) as engine:
        files, faults = await enroll(engine, await asyncio.to_thread(scan, folder, warn), show)
        await engine.carry_out([])
        status = (await engine.until(lambda status: status.settled(show))).profiles[DEFAULT]
    if not status.pool.clips:
        raise nothing_to_sample(folder, files, faults)
    return Picked(status, sum(not status.profile.transcodes(file) for file in files), faults)
