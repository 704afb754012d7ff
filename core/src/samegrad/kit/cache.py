"""A cache of compiled code on disk, shared by a user's processes. Whatever goes wrong with it is a miss."""

import contextlib
import hashlib
import os
import re
import tempfile
from pathlib import Path

from ..contract.errors import InvalidValueError

__all__ = ["DiskCache"]

_SUFFIX = ".entry"
_PARTIAL = ".partial"
_DIGEST_SIZE = hashlib.sha256().digest_size


class DiskCache:
    """Bytes by key, in the folder `name` of `SAMEGRAD_CACHE_DIR`, or else of the user's cache directory.

    A key is any text, and must hold everything that the bytes depend on. When the folder has outgrown `max_bytes`,
    the entries that were used longest ago are removed.
    """

    def __init__(self, name: str, *, max_bytes: int = 256 << 20) -> None:
        if not isinstance(name, str) or not re.fullmatch(r"\w[\w.-]*", name):
            raise InvalidValueError(f"the name of a cache is that of one folder, such as 'toy', not {name!r}")
        if not isinstance(max_bytes, int) or max_bytes < 1:
            raise InvalidValueError(f"max_bytes is a whole number above 0, not {max_bytes!r}")
        self._name = name
        self._max_bytes = max_bytes
        self._unmeasured = max_bytes  # bytes written since the folder was measured; the first write measures it

    @property
    def directory(self) -> Path:
        """Where the entries are."""
        root = os.environ.get("SAMEGRAD_CACHE_DIR")
        if not root:
            import platformdirs

            root = platformdirs.user_cache_dir("samegrad", appauthor=False)
        return Path(root) / self._name

    def private_directory(self) -> Path:
        """`directory`, made if it is absent. It raises `OSError` if it cannot be, or if others may write to it."""
        directory = self.directory
        directory.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        directory.mkdir(mode=0o700, exist_ok=True)
        if not _is_private(directory.stat()):
            raise PermissionError(f"other users may write to {directory}")
        return directory

    def get(self, key: str) -> bytes | None:
        """What was put under the key, or None if that is absent, damaged or open to other users."""
        path = self._path(key)
        try:
            with path.open("rb") as file:
                if not (_is_private(path.parent.stat()) and _is_private(os.fstat(file.fileno()))):
                    return None
                checksum, data = file.read(_DIGEST_SIZE), file.read()
        except OSError:
            return None
        if checksum != _checksum(path, data):
            return None
        with contextlib.suppress(OSError):
            os.utime(path)
        return data

    def put(self, key: str, data: bytes) -> None:
        """Keep the bytes if the disk allows. A reader sees the whole entry or none of it."""
        path = self._path(key)
        with contextlib.suppress(OSError):
            descriptor, partial = tempfile.mkstemp(_PARTIAL, dir=self.private_directory())
            try:
                with os.fdopen(descriptor, "wb") as file:
                    file.write(_checksum(path, data) + data)
                Path(partial).replace(path)
            finally:
                Path(partial).unlink(missing_ok=True)
            self._unmeasured += len(data)
            if self._unmeasured > self._max_bytes // 8:
                self._unmeasured = 0
                self._trim(path.parent)

    def _path(self, key: str) -> Path:
        return self.directory / (hashlib.sha256(key.encode(errors="backslashreplace")).hexdigest() + _SUFFIX)

    def _trim(self, directory: Path) -> None:
        entries = []
        for path in directory.iterdir():
            if path.suffix in (_SUFFIX, _PARTIAL):
                with contextlib.suppress(OSError):  # another process may be trimming too
                    status = path.stat()
                    entries.append((status.st_mtime_ns, status.st_size, path))
        excess = sum(size for _, size, _ in entries) - self._max_bytes
        for _, size, path in sorted(entries):
            if excess <= 0:
                break
            excess -= size
            with contextlib.suppress(OSError):
                path.unlink()


def _checksum(path: Path, data: bytes) -> bytes:
    # With the name in it, an entry that was copied over another does not pass.
    return hashlib.sha256(path.name.encode() + data).digest()


def _is_private(status: os.stat_result) -> bool:
    """Entries are run as code, so nobody else may be able to write them. Windows leaves that to its access lists."""
    return not hasattr(os, "geteuid") or (status.st_uid == os.geteuid() and not status.st_mode & 0o022)
