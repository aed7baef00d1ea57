"""Lets the jobs of a partition or a nodeset finish."""

import time
from collections.abc import Iterator

from components.agent.contract import DrainProgress
from components.core.findings import did_you_mean, listing
from infra.deployed.model import Cluster, Deployed
from infra.operate.errors import CannotOperate
from infra.operate.remote import ask_controller

POLL_SECONDS = 15


def target_of(deployed: Deployed, name: str) -> tuple[Cluster, str]:
    """`name` is a module's id, or else Slurm's name for a partition or a nodeset."""
    parts = [(cluster, part) for cluster in deployed.clusters for part in cluster.parts if part.is_powered]
    found = [pair for pair in parts if pair[1].module == name] or [p for p in parts if p[1].name == name]
    if len(found) == 1:
        [(cluster, part)] = found
        return cluster, f"{part.kind}:{part.name}"
    ids = [part.module for _, part in parts]
    hint = did_you_mean(name, ids) or f"Take one of these modules: {listing(ids) or 'none'}."
    raise CannotOperate(f'No single partition or nodeset is called "{name}". {hint}')


def follow(deployed: Deployed, name: str, action: str) -> Iterator[DrainProgress]:
    """Until no node is left to wait for. Asking again is harmless, so it can be interrupted at any time."""
    cluster, target = target_of(deployed, name)
    while True:
        progress: DrainProgress = ask_controller(cluster, action, target=target)
        yield progress
        if not progress["count"]:
            return
        time.sleep(POLL_SECONDS)
