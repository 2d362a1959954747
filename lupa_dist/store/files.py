"""Results kept in single files."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path

from lupa_dist.errors import ErrorAlmacen


def write_file(path: Path, content: bytes) -> Path:
    """Through a temporary file, so that a failure leaves the old one whole."""
    try:
        with tempfile.TemporaryDirectory(prefix=".lupa-", dir=path.parent) as folder:
            draft = Path(folder, path.name)
            draft.write_bytes(content)
            shutil.move(draft, path)
    except OSError as error:
        raise ErrorAlmacen(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
    return path


def read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ErrorAlmacen(f"Cannot read {path}: {error.strerror}. Check the path.") from None
