"""The per-user cache of compiled libraries.

A library's name holds the digest of its bytes, and it appears by an atomic rename. So processes need
no lock, and a damaged file is never loaded.
"""

import contextlib
import hashlib
import os
import tempfile
from pathlib import Path

import platformdirs

MAX_BYTES = 256 * 2**20


def directory() -> Path:
    return Path(os.environ.get("ACAUSAL_CACHE") or platformdirs.user_cache_dir("acausal"))


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def has_any(prefix: str) -> bool:
    """Whether some key begins with `prefix`."""
    return any(directory().glob(f"native-{prefix}*.so"))


def find(key: str) -> Path | None:
    """The intact library for `key`, if there is one. Damaged ones are removed."""
    for path in directory().glob(f"native-{key}-*.so"):
        with contextlib.suppress(OSError):
            if path.stem.endswith(digest(path.read_bytes())):
                with contextlib.suppress(OSError):
                    path.touch()
                return path
            path.unlink()
    return None


def store(key: str, library: Path) -> None:
    """Keep a copy of `library`. A cache that is full or read-only just does not get one."""
    content, folder = library.read_bytes(), directory()
    with contextlib.suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="native-", dir=folder) as scratch:
            partial = Path(scratch, "partial")
            partial.write_bytes(content)
            partial.replace(folder / f"native-{key}-{digest(content)}.so")
        _trim(folder)


def _trim(folder: Path) -> None:
    """Drop the libraries used longest ago."""
    files = []
    for path in folder.glob("native-*.so"):
        with contextlib.suppress(OSError):
            status = path.stat()
            files.append((status.st_mtime, status.st_size, path))
    total = 0
    for _, size, path in sorted(files, reverse=True):
        total += size
        if total > MAX_BYTES:
            path.unlink(missing_ok=True)
