"""Real mounts for tests. Import the `disks` fixture to use them."""

import subprocess
from contextlib import ExitStack

import pytest


class Disks:
    """Each method makes its mount point and returns it. A test skips if it may not mount."""

    def __init__(self, program, folder, cleanup):
        self._program, self._folder, self._cleanup = program, folder, cleanup

    def bind(self, folder, point):
        return self._mount(point, "mount", "--bind", folder)

    def tmpfs(self, point):
        return self._mount(point, "mount", "-t", "tmpfs", "tmpfs")

    def exfat(self, point, device=None):
        """Mount a new exFAT card through FUSE, or one that `new_card` made."""
        return self._mount(point, "mount.exfat-fuse", device or self.new_card())

    def new_card(self):
        """The loop device of an empty exFAT image."""
        image = self._folder / f"{len(list(self._folder.iterdir()))}.img"
        self._run("truncate", "-s", "32M", image)
        self._run("mkfs.exfat", image)
        device = self._run_or_skip("losetup", "-f", "--show", image).strip()
        self._cleanup.callback(self._run, "losetup", "-d", device)
        return device

    def unmount(self, point):
        """Fails if anything keeps the disk busy."""
        self._run("umount", point)

    def _mount(self, point, *command):
        point.mkdir(parents=True, exist_ok=True)
        self._run_or_skip(*command, point)
        self._cleanup.callback(subprocess.run, ["umount", "-l", point], capture_output=True)
        return point

    def _run(self, name, *arguments):
        command = [self._program(name), *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def _run_or_skip(self, *command):
        try:
            return self._run(*command)
        except subprocess.CalledProcessError as error:
            pytest.skip(f"this test needs the right to mount: {error.stderr}")


@pytest.fixture
def disks(program, tmp_path_factory):
    with ExitStack() as cleanup:
        yield Disks(program, tmp_path_factory.mktemp("images"), cleanup)
