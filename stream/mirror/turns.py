"""Keeps the syncs that run side by side in one folder off each other's files."""

import os
from collections.abc import Iterable, Iterator, Set
from contextlib import contextmanager

from stream.background import Pulse
from stream.mirror import facts as q
from stream.mirror.steps import Step
from stream.model.jobs import fold


class Turns:
    """A sync plans while others write. Its plan holds if they touched nothing that it rests on.

    What a sync touches is given by *keys*: of sources, targets, audio and new folders.
    """

    def __init__(self) -> None:
        self._held: set[str] = set()
        self._watchers: dict[object, set[str]] = {}
        self._released = Pulse()

    @contextmanager
    def watching(self) -> Iterator[Set[str]]:
        """Gives the keys that others hold now, and adds those that they take during the block."""
        watcher = object()
        self._watchers[watcher] = set(self._held)
        try:
            yield self._watchers[watcher]
        finally:
            del self._watchers[watcher]

    @contextmanager
    def holding(self, keys: Set[str]) -> Iterator[None]:
        assert self._held.isdisjoint(keys)
        self._held |= keys
        for touched in self._watchers.values():
            touched |= keys
        try:
            yield
        finally:
            self._held -= keys
            self._released.beat()

    async def wait_for(self, keys: Set[str]) -> None:
        await self._released.until(lambda: self._held.isdisjoint(keys))


def keys_of(name: str, target: str) -> set[str]:
    return {_source_key(name), _target_key(target)}


def keys_of_plan(facts: q.Facts, steps: Iterable[Step]) -> set[str]:
    """All that a job's plan rests on, and all that it changes."""
    keys = set(map(_source_key, facts.sources))
    for step in steps:
        keys |= keys_of(step.name, step.target)
        for output in step.removes:
            keys |= keys_of(output.name, output.target)
    for question, answer in facts.answers.items():
        if isinstance(question, q.LookAt | q.Holders):
            keys.add(_target_key(question.target))
        elif isinstance(question, q.Twins):
            keys.add(f"audio {question.identity}")
        elif isinstance(question, q.Spelling) and answer is None:
            keys.add(_target_key(question.folder))
        elif isinstance(answer, q.Entries):
            keys.update(map(_source_key, answer.mentions))
    return keys


def _source_key(name: str) -> str:
    """A companion names a track in any case, and with any suffix."""
    return f"source {fold(os.path.splitext(name)[0])}"


def _target_key(target: str) -> str:
    return f"target {fold(target)}"
