"""A pool frozen at one moment, for a race to sample from."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from strategies.order import SampleOrder
from stream.model.audio import clip_offset
from stream.model.status import ClipRef
from stream.store.files import FileTable

MEMBER = np.dtype([("id", "<i8"), ("key", "<i8"), ("clips", "<i8"), ("seconds", "<f8")])
"""A file in a snapshot. The state stores rows of these, so a change here is a change of format."""


class Snapshot:
    """A sequence of clips in the sample order. `turnover` is the pool's when it was taken."""

    def __init__(self, members: NDArray[np.void], files: FileTable, turnover: int) -> None:
        self.members = members
        self.turnover = turnover
        self.last_file = int(members["id"].max(initial=0))
        self._files = files
        self._order = SampleOrder(members["key"], members["clips"])

    def __len__(self) -> int:
        return len(self._order)

    def __iter__(self) -> Iterator[ClipRef]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, place: int) -> ClipRef:
        index, number = self._order[place]
        id_, _, _, seconds = self.members[index].tolist()
        return ClipRef(id_, clip_offset(seconds, number), self._files.get(id_).name)

    def reach(self, places: int) -> None:
        """Work the order out this far. In a large pool that is slow, so call it in a thread."""
        self._order.first(places)

    def until(self, last_file: int) -> "Snapshot":
        """The part of it that was there when `last_file` was the newest."""
        later = self.members["id"] > last_file
        turnover = self.turnover - int(self.members["clips"][later].sum())
        return Snapshot(self.members[~later], self._files, turnover)
