"""Two ways to fill the disk, both confined to the harness's own files and processes."""

import shutil
from contextlib import suppress

import psutil


class SmallDisk:
    """Really full: a file takes all the room of a small file system."""

    def __init__(self, mount):
        assert mount.is_mount() and shutil.disk_usage(mount).total < 10**9
        self._ballast = mount / "ballast"

    def fill(self, processes):
        with self._ballast.open("wb", buffering=0) as ballast, suppress(OSError):
            while True:
                ballast.write(bytes(2**20))

    def free(self, processes):
        self._ballast.unlink(missing_ok=True)


class SizeLimit:
    """Needs no mount: the processes may make files, but not write a byte to any."""

    def fill(self, processes):
        self._limit(processes, 0)

    def free(self, processes):
        self._limit(processes, psutil.RLIM_INFINITY)

    def _limit(self, processes, size):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))
