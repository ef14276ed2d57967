"""Space held on the catalogue's disk, so that a deletion can be recorded when it is full."""

import random
import shutil
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO

BALLAST_BYTES = 4 * 2**20


class Ballast:
    """A file with no name, which goes when the process does. With no folder, it does nothing."""

    def __init__(self, folder: Path | None) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._file: IO[bytes] | None = None

    def hold(self) -> None:
        """Up to half of what is left, since a disk that was just full may soon be so again."""
        with self._lock, suppress(OSError):
            held = self._file.tell() if self._file else 0
            if self._folder is None or held >= BALLAST_BYTES:
                return
            if (more := min(BALLAST_BYTES, (held + _free(self._folder)) // 2) - held) > 0:
                if self._file is None:
                    self._file = tempfile.TemporaryFile(buffering=0, dir=self._folder)  # noqa: SIM115
                self._file.write(random.randbytes(more))  # Zeros might be compressed.

    def drop_if_needed(self) -> None:
        if self._folder and _free(self._folder) < BALLAST_BYTES:
            self.drop()

    def drop(self) -> None:
        with self._lock:
            if self._file is not None:
                self._file.close()
                self._file = None


def _free(folder: Path) -> int:
    return shutil.disk_usage(folder).free
