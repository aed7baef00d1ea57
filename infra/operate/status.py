"""Whether a deployed stack is well."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from components.agent.cloud.api import ApiError, each, seconds
from components.agent.cloud.compute import guest_attribute
from components.agent.cloud.owner import CLUSTER_LABEL, NODESET_LABEL
from components.agent.contract import ClusterStatus
from components.agent.host.status import KEY, read_report
from components.core.catalogue.prices import HOURS_A_MONTH
from components.gpu_cluster.settings import GpuClusterSettings
from infra.blueprint.cost import estimate
from infra.operate.backups import backups_of, holders
from infra.operate.live import CannotOperate, Live, Vm, ask_controller

_UNWELL = {"down", "fail", "invalid_reg", "not_responding"}


@dataclass
class Status:
    problems: list[str] = field(default_factory=list)
    vms: list[dict[str, str]] = field(default_factory=list)
    clusters: dict[str, ClusterStatus] = field(default_factory=dict)
    last_backups: dict[str, str | None] = field(default_factory=dict)
    cost_hourly: float = 0
    unpriced: list[str] = field(default_factory=list)


def status_of(live: Live) -> Status:
    status = Status()
    _add_vms(live, status)
    for cluster in live.clusters:
        try:
            report = status.clusters[cluster.cluster_name] = ask_controller(cluster, "status")
        except CannotOperate as error:
            status.problems.append(f"Slurm cannot be asked. {error}")
            continue
        for group in report["nodes"]:
            if states := _UNWELL.intersection(group["states"]):
                status.problems.append(
                    f"{group['names']}: {', '.join(sorted(states))}. {group['reason']}".strip()
                )
    _add_backups(live, status)
    _add_cost(live, status)
    return status


def _expected(live: Live) -> Iterator[tuple[str, bool, bool]]:
    """The VMs that the blueprint names: whether each has an agent, and whether it may be stopped."""
    for cluster in live.clusters:
        logins = (name for login in cluster.sorted_logins for name in login.vm_names(cluster.cluster_name))
        yield from ((name, True, False) for name in (*cluster.controllers, *logins))
    for module in live.blueprint.modules.values():
        if isinstance(gpu := module.settings, GpuClusterSettings):
            yield from (
                (gpu.vm_name(suffix), gpu.configure, gpu.may_stop or not gpu.running) for suffix in gpu.roles
            )


def _add_vms(live: Live, status: Status) -> None:
    expected = {name: rest for name, *rest in _expected(live)}
    vms = sorted((vm for vm in live.vms if NODESET_LABEL not in vm.labels), key=lambda vm: vm.name)

    def readiness(vm: Vm) -> str:
        if vm.status != "RUNNING" or vm.name not in expected or not expected[vm.name][0]:
            return ""
        report = read_report(guest_attribute(live.api, vm.project, vm.zone, vm.name, KEY))
        state = str(report.get("state", "silent"))
        return state if state in ("ready", "silent") else f"{state} at: {report.get('step')}"

    for vm, found in zip(vms, each(readiness, vms), strict=True):
        said = f"unknown: {found.message}" if isinstance(found, ApiError) else found
        status.vms.append({"name": vm.name, "zone": vm.zone, "status": vm.status, "readiness": said})
        if said not in ("", "ready") and not isinstance(found, ApiError):
            status.problems.append(f"{vm.name}: {said}")
        elif vm.status != "RUNNING" and not expected.get(vm.name, (False, False))[1]:
            status.problems.append(f"{vm.name} is {vm.status}.")
    status.problems += (
        f"{name} does not exist." for name in sorted(expected.keys() - {vm.name for vm in vms})
    )


def _add_backups(live: Live, status: Status) -> None:
    for holder in holders(live.blueprint):
        try:
            times = [backup.created for backup in backups_of(live.api, holder) if backup.ready]
        except ApiError as error:
            status.problems.append(f"The backups of {holder.module.id} cannot be listed: {error}")
            continue
        status.last_backups[holder.module.id] = times[-1] if times else None
        schedule = holder.store.schedule
        # One may be late, or still being made.
        if schedule and times and time.time() - seconds(times[-1]) > (2 * schedule.every_hours + 1) * 3600:
            status.problems.append(f"The last backup of {holder.module.id} is from {times[-1]}.")


def _add_cost(live: Live, status: Status) -> None:
    """What the stack costs when idle, with each nodeset at the number of nodes that it has now."""
    cost = estimate(live.blueprint)
    up = Counter(
        (vm.labels.get(CLUSTER_LABEL), vm.labels.get(NODESET_LABEL))
        for vm in live.vms
        if vm.status == "RUNNING"
    )
    shares = {
        nodeset.module_id: up[cluster.cluster_name, nodeset.short_name] / nodeset.node_count
        for cluster in live.clusters
        for nodeset in cluster.vm_nodesets
    }
    status.cost_hourly = round(
        sum(
            item.full_hourly * shares[item.module]
            if item.module in shares
            else item.idle_monthly / HOURS_A_MONTH
            for item in cost.items
        ),
        4,
    )
    status.unpriced = [each.what for each in cost.unpriced if shares.get(each.module, each.usage.idle)]
