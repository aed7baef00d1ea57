"""Takes over a state disk that Cluster Toolkit's controller wrote.

That has Slurm's state at its root, with the keys and the database among it.
"""

from __future__ import annotations

import logging
import os

from ..host.system import Host
from . import paths

log = logging.getLogger(__name__)

# `files` may hold what the administrator has copied from the old boot disk.
_STAYING = ("files", "lost+found")


def convert(host: Host, auth: str) -> None:
    """Only renames, and the key last, so a boot that is cut short goes on where it was."""
    root = host.path(paths.STATE_DISK)
    keys = [root / f"{kind}.key" for kind in (auth, "munge", "slurm") if (root / f"{kind}.key").exists()]
    if not keys or host.path(paths.KEY).exists():
        return
    log.info("The state disk is in Cluster Toolkit's layout. Taking it over.")
    for entry in sorted(root.iterdir()):
        if entry.name not in _STAYING and entry != keys[0]:
            target = paths.DATABASE if entry.name == "mysql" else f"{paths.SLURM_STATE}/{entry.name}"
            place = host.path(f"{paths.STATE_DISK}/files{target}")
            place.parent.mkdir(parents=True, exist_ok=True)
            entry.rename(place)
    os.chown(root, os.getuid(), os.getgid())
    os.chown(keys[0], os.getuid(), os.getgid())
    os.sync()
    keys[0].rename(host.path(paths.KEY))
