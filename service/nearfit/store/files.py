"""Immutable files under generated names, in a folder or on S3."""

import errno
import hashlib
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fsspec

from nearfit.store.failures import disk_full
from nearfit_core.base.errors import Busy, Damaged

OWN_NAME = re.compile(r"[0-9a-f]{32}\.(parquet|safetensors|json)")
# Left free for the catalogue, which needs room even to record a deletion.
RESERVE_BYTES = 16 * 2**20
NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@dataclass(frozen=True)
class File:
    name: str
    sha256: str


def new_name(suffix: str) -> str:
    return f"{uuid.uuid4().hex}.{suffix}"


class Files:
    """Pickles, so that a cluster's workers can read it."""

    def __init__(self, url: str, store_id: str) -> None:
        # A remembered listing would call every file that another replica writes since missing.
        filesystem, root = fsspec.url_to_fs(url, use_listings_cache=False)
        self._filesystem: Any = filesystem
        # A folder for each catalogue: a new one must never take another's files for leftovers.
        self._root = f"{root.rstrip('/')}/{store_id}"
        self._folder = Path(self._root) if "file" in filesystem.protocol else None
        if self._folder is not None and not self._folder.exists():
            self._folder.mkdir(parents=True, exist_ok=True)
            for parent in self._folder.parents[:3]:
                _sync_folder(parent)

    def write(self, name: str, content: bytes) -> File:
        """On disk when it returns. Until the catalogue names it, a partial file is a leftover."""
        with _named_failures():
            if self._folder is None:
                self._filesystem.pipe_file(f"{self._root}/{name}", content)
            else:
                _write_durably(self._folder / name, content)
        return File(name, hashlib.sha256(content).hexdigest())

    def read(self, file: File, owner: str) -> bytes:
        """`owner` is what an error calls the dataset or model."""
        content = None
        with _named_failures(), suppress(FileNotFoundError):
            content = bytes(self._filesystem.cat_file(f"{self._root}/{file.name}"))
        if content is None or hashlib.sha256(content).hexdigest() != file.sha256:
            fault = "is missing" if content is None else "does not match its checksum"
            raise Damaged(
                "damaged_file",
                f"{owner} is damaged: its file {file.name} {fault}. "
                "Restore that file from a backup, or delete this entry and make it again.",
            )
        return content

    def remove(self, name: str) -> None:
        with _named_failures(), suppress(FileNotFoundError):
            self._filesystem.rm_file(f"{self._root}/{name}")

    def names(self) -> list[str]:
        with _named_failures():
            found = [path.rsplit("/", 1)[-1] for path in self._filesystem.find(self._root)]
        return [name for name in found if OWN_NAME.fullmatch(name)]


def _write_durably(path: Path, content: bytes) -> None:
    space = shutil.disk_usage(path.parent)
    if space.free - len(content) < min(RESERVE_BYTES, space.total // 8):
        raise disk_full()
    try:
        with path.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        path.unlink(missing_ok=True)
        raise
    _sync_folder(path.parent)


def _sync_folder(folder: Path) -> None:
    with suppress(PermissionError):  # Windows opens no folder, and needs no such step.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def _named_failures() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each file system has its own family of errors.
        if getattr(error, "code", None) == "disk_full" or getattr(error, "errno", 0) in NO_SPACE:
            raise disk_full() from None
        raise Busy(
            "files_unavailable",
            f"The store's files cannot be reached ({type(error).__name__}). Try again, and check "
            "that the folder or bucket exists and that the server may read and write it.",
        ) from error
