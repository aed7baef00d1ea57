"""Lets the jobs of a partition or a nodeset finish."""

from collections.abc import Iterator

from components.agent.contract import DrainProgress
from components.core.findings import did_you_mean, listing
from components.slurm.controller.settings import ControllerSettings
from infra.operate.live import CannotOperate, Live, ask_controller

POLL_SECONDS = 15


def target_of(live: Live, name: str) -> tuple[ControllerSettings, str]:
    """`name` is a module's id, or else Slurm's name for a partition or a nodeset."""
    by_id: dict[str | None, tuple[ControllerSettings, str]] = {}
    by_name: dict[str, list[tuple[ControllerSettings, str]]] = {}
    for cluster in live.clusters:
        parts = [(each.module_id, "partition", each.partition_name) for each in cluster.partitions]
        parts += [(each.module_id, "nodeset", each.short_name) for each in cluster.powered_nodesets]
        for module_id, kind, own in parts:
            by_id[module_id] = (cluster, f"{kind}:{own}")
            by_name.setdefault(own, []).append(by_id[module_id])
    if name in by_id or len(by_name.get(name, ())) == 1:
        return by_id.get(name) or by_name[name][0]
    ids = list(filter(None, by_id))
    hint = did_you_mean(name, ids) or f"Take one of these modules: {listing(ids) or 'none'}."
    raise CannotOperate(f'No single partition or nodeset is called "{name}". {hint}')


def follow(live: Live, name: str, action: str) -> Iterator[DrainProgress]:
    """Until no node is left to wait for. Asking again is harmless, so it can be interrupted at any time."""
    cluster, target = target_of(live, name)
    while True:
        progress: DrainProgress = ask_controller(cluster, action, target)
        yield progress
        if not progress["count"]:
            return
        live.api.sleep(POLL_SECONDS)
