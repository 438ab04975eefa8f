"""A job and its file, from the request that makes it to the result that ends it."""

import errno
import hashlib
import os
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from strategies import InputError
from stream.model.audio import CriterionError
from stream.model.kinds import COMPANIONS, kind_of

State = Literal["queued", "done", "failed"]
Reason = Literal["missing", "outside", "audio", "output", "io", "unsettled", "worker", "refused"]
REASONS: tuple[Reason, ...] = get_args(Reason)


class Stamp(NamedTuple):
    """What tells, without reading a file, that it has changed."""

    size: int
    mtime_ns: int

    @classmethod
    def of(cls, path: Path | os.DirEntry[str]) -> "Stamp":
        status = path.stat()
        return cls(status.st_size, status.st_mtime_ns)

    @classmethod
    def if_readable(cls, path: Path | os.DirEntry[str]) -> "Stamp | None":
        try:
            return cls.of(path)
        except OSError:
            return None


class File(NamedTuple):
    """`identity` names the audio apart from its tags, and is found only when it is needed."""

    name: str
    stamp: Stamp
    seconds: float
    lossy: bool
    id: int = 0
    identity: str | None = None
    present: bool = True
    last_job: int = 0


class JobError(Exception):
    """Why a job could not be done: one of a few reasons, and a message that names the cause."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(reason, message)
        self.reason = reason
        self.message = message

    def __str__(self) -> str:
        return self.message

    @property
    def may_pass(self) -> bool:
        """Whether trying again could help."""
        return self.reason in ("io", "unsettled", "worker")

    @classmethod
    def of(cls, error: Exception) -> "JobError":
        """Classify whatever a task raised."""
        if isinstance(error, JobError):
            return error
        if isinstance(error, InputError):
            return cls("audio", str(error))
        if isinstance(error, CriterionError):  # as with a disk, the cause is not in the file
            return cls("io", f"cannot grade: {error}")
        if isinstance(error, OSError):
            message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            absent = error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.ELOOP)
            return cls("missing" if absent else "io", message)
        return cls("worker", f"unexpected {error!r}")


@dataclass(frozen=True)
class JobRequest:
    """What an intake asks for. With no `profile`, the folder patterns choose one."""

    path: Path
    id: str | None = None
    profile: str | None = None


@dataclass(frozen=True)
class Job:
    """A job as it is stored. `name` is its file's in the library, and `file` that file's row."""

    id: str
    path: Path
    profile: str
    name: str = ""
    number: int = 0
    state: State = "queued"
    file: int | None = None
    attempts: int = 0
    created: float = 0.0
    finished: float | None = None
    result: Mapping[str, Any] = field(default_factory=dict)

    @property
    def companion(self) -> bool:
        return kind_of(self.path) in COMPANIONS

    @property
    def hopeless(self) -> bool:
        """Whether it failed in a way that only a change to its file or settings can mend."""
        return self.result.get("reason") in ("audio", "worker")

    def as_dict(self) -> dict[str, Any]:
        """The result message."""
        return {
            "id": self.id,
            "state": self.state,
            "codec": None,
            "certified": False,
            "output": None,
            "bytes": None,
            "error": None,
            "path": str(self.path),
            "profile": self.profile,
            **self.result,
        }


def fold(name: str) -> str:
    """A name as a disk sees it that ignores case and Unicode form."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", name).upper().casefold())


def derive_id(path: Path, profile: str, stamp: Stamp | None) -> str:
    """The id of a job that names none. It changes when the file does."""
    size, mtime = stamp or (-1, -1)
    text = b"%b\0%b\0%d\0%d" % (os.fsencode(path), profile.encode(), size, mtime)
    return hashlib.blake2b(text, digest_size=10).hexdigest()
