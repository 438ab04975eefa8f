"""Finds the files in the libraries: those there now, and those that come later."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import structlog

from stream.background import background
from stream.library.roots import is_clutter
from stream.library.scan import MIRRORED_SUFFIXES, audio_files
from stream.model.jobs import Stamp

SETTLE_SECONDS = 3
"""How long a file must stay unchanged. Change events fire while it is still being written."""

_RESCAN_SECONDS = 3600  # network shares send no events
_PAGE = 500

log = structlog.get_logger()


class Watcher:
    """Hands each file to `submit`, which counts the new jobs, once it has stopped changing."""

    def __init__(
        self,
        roots: Sequence[Path],
        submit: Callable[[list[Path]], Awaitable[int]],
        doubt: Callable[[], None],
    ) -> None:
        self._roots = roots
        self._submit = submit
        self._doubt = doubt
        self._unsettled: dict[Path, tuple[Stamp | None, float]] = {}

    async def run(self) -> None:
        watching = asyncio.Event()
        async with background(self._listen(watching), self._settle()):
            await watching.wait()  # so that nothing falls between the scan and the events
            while True:
                for root in self._roots:
                    await self._scan(root, trust_age=True)
                await asyncio.sleep(_RESCAN_SECONDS)

    async def _listen(self, watching: asyncio.Event) -> None:
        import watchfiles

        events = watchfiles.awatch(
            *self._roots,
            watch_filter=None,
            step=200,
            rust_timeout=1000,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        try:
            async for changes in events:
                watching.set()
                for change, name in changes:
                    await self._notice(change.name, Path(name))
        except (OSError, RuntimeError) as error:
            log.error("cannot watch for changes; scanning hourly instead", error=str(error))
            watching.set()

    async def _notice(self, change: str, path: Path) -> None:
        root = next((root for root in self._roots if path.is_relative_to(root)), path)
        if any(map(is_clutter, path.relative_to(root).parts)):
            return
        if change == "added" and await asyncio.to_thread(
            lambda: path.is_dir() and not path.is_symlink()
        ):
            await self._scan(path, trust_age=False)  # a folder that is moved in is one event
        elif path.suffix.lower() in MIRRORED_SUFFIXES or change == "deleted":
            self._unsettled[path] = None, time.monotonic()

    async def _scan(self, folder: Path, trust_age: bool) -> None:
        def page(paths: Iterator[Path]) -> list[tuple[Path, Stamp | None]]:
            return [(path, Stamp.if_readable(path)) for path in islice(paths, _PAGE)]

        if not await asyncio.to_thread(folder.is_dir):
            return
        paths = audio_files(folder, MIRRORED_SUFFIXES, lambda reason: log.warning(reason))
        while found := await asyncio.to_thread(page, paths):
            old = []
            for path, stamp in found:
                if trust_age and stamp and time.time() - stamp.mtime_ns / 1e9 > SETTLE_SECONDS:
                    old.append(path)
                else:
                    self._unsettled[path] = stamp, time.monotonic()
            await self._submit(old)

    async def _settle(self) -> None:
        while True:
            await asyncio.sleep(0.5)
            if not (paths := list(self._unsettled)):
                continue
            stamps = await asyncio.to_thread(list, map(Stamp.if_readable, paths))
            now, settled, gone = time.monotonic(), [], False
            for path, stamp in zip(paths, stamps, strict=True):
                last, since = self._unsettled[path]
                if stamp != last:
                    self._unsettled[path] = stamp, now
                elif now - since >= SETTLE_SECONDS:
                    del self._unsettled[path]
                    gone |= stamp is None
                    if stamp and path.suffix.lower() in MIRRORED_SUFFIXES:
                        settled.append(path)
            # A file that comes back unchanged is an old job, so only the pools need to hear of it.
            if await self._submit(settled) < len(settled) or gone:
                self._doubt()
