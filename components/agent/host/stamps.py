"""What this VM has already done, so that doing it twice changes nothing."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING

from . import files

if TYPE_CHECKING:
    from .system import Host

MEMORY = "/var/lib/hpcstack"


class Stamp:
    """Stands for the work called `name`, done with these inputs."""

    def __init__(self, host: Host, name: str, *inputs: str | bytes) -> None:
        self._path: Path = host.path(f"{MEMORY}/done/{name}")
        self._value = hashlib.sha256(repr(inputs).encode()).hexdigest()

    @property
    def done(self) -> bool:
        return files.read(self._path) == self._value

    def clear(self) -> None:
        """Call before the work: once it has begun, its earlier result no longer holds."""
        self._path.unlink(missing_ok=True)

    def record(self) -> None:
        files.write(self._path, self._value, 0o600)
