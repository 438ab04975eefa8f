import pytest

from tests.disks import disks  # noqa: F401
from tests.harness import write_tune

COUNTS = "encoded repaired retagged moved adopted copied art companions unchanged pruned failed"


@pytest.fixture
def source(tmp_path):
    for seed, name in enumerate(("a/1.flac", "a/2.flac", "b/1.wav")):
        write_tune(tmp_path / "src" / name, seed=seed)
    (tmp_path / "src" / "a" / "Cover.JPG").write_bytes(b"picture")
    return tmp_path / "src"


@pytest.fixture
def mirror(tmp_path):
    return tmp_path / "dst"


@pytest.fixture
def convert(cli, source, mirror):
    """Run `convert`, and give its counts. `.last` is all its JSON, and `.warned` its stderr."""

    def run(*flags, status=0, codecs="opus:48k", folder=source, to=mirror):
        flags = ("--codecs", codecs, "--workers=1", "--json", *flags)
        done = cli("convert", folder, to, *flags, status=status)
        if status == 2:
            return done.stderr
        run.last, run.warned = done.json, done.stderr
        return {key: run.last[key] for key in COUNTS.split() if run.last[key]}

    return run
