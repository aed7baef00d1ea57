"""A controller that has a backup. Both mount Slurm's state, and Slurm decides which one is in charge."""

from __future__ import annotations

from pathlib import Path

from ..contract import Cluster
from ..host.metadata import Metadata
from ..host.system import Host
from . import paths


def has_backup(cluster: Cluster) -> bool:
    return len(cluster["controllers"]) > 1


def is_backup(cluster: Cluster, metadata: Metadata) -> bool:
    return has_backup(cluster) and metadata.get("instance/name") != cluster["controllers"][0]["name"]


def stands_by(host: Host, cluster: Cluster, metadata: Metadata) -> bool:
    if not is_backup(cluster, metadata):
        return False
    primary, _, _ = host.run("scontrol", "ping", check=False).output.partition("\n")
    return not primary.endswith("DOWN")


def lasting(host: Host, cluster: Cluster, path: str) -> Path:
    """Where a file of the state disk is kept. A pair has no such disk."""
    return host.path(f"{paths.SLURM_STATE}/hpcstack-{Path(path).name}" if has_backup(cluster) else path)
