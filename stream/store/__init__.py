"""All of the SQL. Reads are plain calls; writes go through `await store.commit(write, ...)`."""

from pathlib import Path

from stream.store.database import Database
from stream.store.evidence import EvidenceTable
from stream.store.files import FileTable
from stream.store.jobs import JobTable
from stream.store.outputs import OutputTable

__all__ = ["Store"]


class Store(Database):
    """The state folder's database, with its tables."""

    def __init__(self, folder: Path | None, *, copy: bool = False) -> None:
        super().__init__(folder, copy=copy)
        self.id: str = self.recall("id")
        """Tells this state from any other, in MQTT client ids and temporary names."""
        self.jobs = JobTable(self)
        self.files = FileTable(self)
        self.evidence = EvidenceTable(self)
        self.outputs = OutputTable(self)
