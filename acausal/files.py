"""Writing files without risk to what is there."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def replacing(path: str | os.PathLike) -> Iterator[Path]:
    """A scratch path beside `path`, which takes its place only if the block ends without an error."""
    target = Path(path).resolve()
    scratch = target.with_name(f".{secrets.token_hex(6)}-{target.name}")
    try:
        yield scratch
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise type(error)(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        with contextlib.suppress(OSError):
            scratch.unlink()
