"""Compute Engine's quotas against what the stack takes, less what it holds already."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from components.agent.cloud.api import COMPUTE, Json
from components.agent.cloud.owner import DEPLOYMENT_LABEL
from components.core import catalogue
from components.core.consequences import Counted, Usage
from components.core.findings import Problem, listing
from components.core.late import known
from components.core.types import region_of
from components.gcp.listing import labelled
from infra.check import rules
from infra.check.asking import Google, Question
from infra.check.planned import PlannedModule

_EVERYWHERE = "all regions"
_OVERALL = {Counted.VCPUS: "CPUS_ALL_REGIONS", Counted.GPUS: "GPUS_ALL_REGIONS"}


@dataclass(frozen=True)
class _Take:
    module: PlannedModule
    usage: Usage


def questions(google: Google, project: str, modules: list[PlannedModule]) -> Iterator[Question]:
    takes = [
        _Take(module, usage)
        for module in modules
        for usage in (module.kind.usage(module.settings) if module.kind.usage else ())
        if usage.peak
        and usage.is_capacity
        and usage.counted is not Counted.ADDRESSES
        # A reservation's machines count against the quota from the day it is made.
        and not (module.reservation and (usage.counted in _OVERALL or usage.sku == "local-ssd"))
    ]
    deployments = {known((take.module.setting("labels") or {}).get(DEPLOYMENT_LABEL)) for take in takes}
    for where in dict.fromkeys([*(take.usage.where for take in takes), _EVERYWHERE]):
        everywhere = where == _EVERYWHERE
        here = [t for t in takes if (t.usage.counted in _OVERALL if everywhere else t.usage.where == where)]
        if here:
            ask = partial(_is_enough, google, project, where, here, sorted(filter(None, deployments)))
            yield Question("quotas", here[0].module.settings, (), ask)


def _is_enough(
    google: Google, project: str, where: str, takes: list[_Take], deployments: list[str]
) -> Iterator[Problem]:
    path = f"projects/{project}" if where == _EVERYWHERE else f"projects/{project}/regions/{where}"
    quotas = {quota["metric"]: quota for quota in (google.find(COMPUTE, path) or {}).get("quotas", ())}

    def metric_of(usage: Usage) -> str | None:
        metric = _OVERALL.get(usage.counted) if where == _EVERYWHERE else usage.quota_metric
        # Spot VMs take the ordinary quota until a project is given some of their own.
        if usage.spot and where != _EVERYWHERE and not quotas.get(metric, {}).get("limit"):
            metric = replace(usage, spot=False).quota_metric
        return metric if metric in quotas else None

    held: Counter[str | None] = Counter()
    for usage in (usage for name in deployments for usage in _held(google, project, name)):
        held[metric_of(usage)] += usage.idle * (where in (usage.where, _EVERYWHERE))
    by_metric: dict[str | None, list[_Take]] = {}
    for take in takes:
        sharers = by_metric.setdefault(metric_of(take.usage), [])
        # A node that may be Spot or on-demand is only one of the two at a time.
        twin = replace(take.usage, spot=False, included=False)
        if not (
            take.usage.spot
            and any(t.module is take.module and replace(t.usage, included=False) == twin for t in sharers)
        ):
            sharers.append(take)
    if (unknown := by_metric.pop(None, [])) and where != _EVERYWHERE:
        what = listing(dict.fromkeys(take.usage.what for take in unknown))
        message = f"Not checked: the quotas in {where} for {what}."
        yield rules.QUOTA_UNKNOWN.at(message=message).of(unknown[0].module.settings)
    for metric, sharers in by_metric.items():
        limit, others = quotas[metric]["limit"], max(quotas[metric].get("usage", 0) - held[metric], 0)
        for rule, amount, when in (
            (rules.QUOTA_IDLE, "idle", "when idle"),
            (rules.QUOTA_PEAK, "peak", "at full scale"),
        ):
            amounts = [getattr(take.usage, amount) for take in sharers]
            # A negative limit is no limit.
            if sum(amounts) and 0 <= limit < sum(amounts) + others:
                yield rule.at(
                    message=f"The stack takes {sum(amounts):,} of {metric} in {where} {when}. "
                    f"The quota is {limit:,.0f}, of which others use {others:,.0f}.",
                    hint=f"Ask for at least {sum(amounts) + others:,.0f} at "
                    f"https://console.cloud.google.com/iam-admin/quotas?project={project}",
                ).of(sharers[amounts.index(max(amounts))].module.settings)
                break


def _held(google: Google, project: str, deployment: str) -> Iterator[Usage]:
    def last(link: str) -> str:
        return link.rpartition("/")[2]

    def listed(kind: str, fields: str) -> Iterator[tuple[str, Json]]:
        found = labelled(google.pages, project, kind, deployment, fields)
        return ((place if place[-1].isdigit() else region_of(place), each) for place, each in found)

    for region, disk in listed("disks", "type,sizeGb"):
        yield Usage(Counted.DISK_GB, last(disk["type"]), region, int(disk["sizeGb"]), 0)
    fields = "status,machineType,scheduling,guestAccelerators,disks(type,diskSizeGb),networkInterfaces"
    for region, vm in listed("instances", fields):
        if vm["status"] in ("TERMINATED", "SUSPENDED"):
            continue
        scheduling, machine_type = vm.get("scheduling", {}), last(vm["machineType"])
        spot = bool(scheduling.get("preemptible")) or scheduling.get("provisioningModel") == "SPOT"
        if shape := catalogue.shape(machine_type):
            yield Usage(Counted.VCPUS, machine_type, region, shape.vcpus, 0, spot)
        for gpu in vm.get("guestAccelerators", ()):
            yield Usage(Counted.GPUS, last(gpu["acceleratorType"]), region, gpu["acceleratorCount"], 0, spot)
        for disk in (disk for disk in vm.get("disks", ()) if disk.get("type") == "SCRATCH"):
            yield Usage(Counted.DISK_GB, "local-ssd", region, int(disk["diskSizeGb"]), 0, spot)
        public = sum(len(nic.get("accessConfigs", ())) for nic in vm.get("networkInterfaces", ()))
        yield Usage(Counted.PUBLIC_ADDRESSES, "", region, public, 0)
