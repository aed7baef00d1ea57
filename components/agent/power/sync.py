"""One pass that brings Slurm's nodes and the cloud's machines back into agreement."""

from __future__ import annotations

import logging
from typing import Iterable

from ..cloud import compute, placement, tpu
from ..cloud.api import Api, ApiError, raise_first
from ..cloud.machine import Listing, Machine
from ..cloud.placement import Policy
from ..contract import Cluster
from . import batches, hostlist, nodesets, tpus
from .nodesets import Nodeset, TpuNodeset, VmNodeset
from .slurm import Node, Slurm

log = logging.getLogger(__name__)

# How long a failed node stays down: users can read why, and jobs try other nodes first.
RETRY_SECONDS = 60
# A younger machine is never taken for an orphan.
GRACE_SECONDS = 60
DYNAMIC_NODE_SECONDS = 3600


def sync(api: Api, slurm: Slurm, cluster: Cluster, now: float) -> list[Machine]:
    """Does all that it safely can, then raises the first ApiError. Returns the cluster's machines."""
    one_pass = _Pass(api, slurm, cluster, now)
    one_pass.fail_lost_nodes()
    one_pass.revive_nodes()
    one_pass.start_static_nodes()
    one_pass.forget_dynamic_nodes()
    one_pass.delete_orphans()
    one_pass.delete_policies()
    raise_first(one_pass.outcomes)
    return [machine for listing in one_pass.listings.values() for machine in listing.own]


class _Pass:
    """Slurm is read before and after the machines are listed, because resume and suspend run meanwhile.

    A machine is lost only if its node was up both times, and an orphan only if its node was off both times.
    """

    def __init__(self, api: Api, slurm: Slurm, cluster: Cluster, now: float) -> None:
        self.api, self.slurm, self.owner, self.now = api, slurm, nodesets.owner_of(cluster), now
        self.nodesets = nodesets.powered(cluster)
        self.outcomes: list[object] = []
        self.before = slurm.nodes()
        # By project and TPU zone, or None for VMs. A listing that failed has no entry.
        self.listings: dict[tuple[str, str | None], Listing] = {}
        for project, zone in dict.fromkeys(
            [(cluster["project"], None), *map(_source, self.nodesets.values())]
        ):
            try:
                self.listings[project, zone] = (
                    tpu.list_tpus(api, project, zone, self.owner)
                    if zone
                    else compute.list_vms(api, project, self.owner)
                )
            except ApiError as error:
                self.outcomes.append(error)
        self.nodes = slurm.nodes()
        self.powered = {
            name: node for name, node in self.nodes.items() if nodesets.containing(self.nodesets, name)
        }
        self.states = {
            machine.name: machine.state
            for listing in self.listings.values()
            for machine in sorted(listing.own, key=lambda one: not _halted(one.state))
        }
        # A node may be running its job on one of these. If it is not, Slurm finds that it does not respond.
        self.doubtful = {
            machine.name
            for listing in self.listings.values()
            for machine in listing.doubtful
            if not _halted(machine.state)
        }

    def _loss(self, name: str) -> str | None:
        """What became of a node's machine, if it is known not to be running."""
        nodeset = nodesets.containing(self.nodesets, name)
        if not nodeset or _source(nodeset) not in self.listings:
            return None
        kind = "TPU" if isinstance(nodeset, TpuNodeset) else "VM"
        if name not in self.states:
            return f"{kind} was deleted"
        return f"{kind} stopped or preempted: {self.states[name]}" if _halted(self.states[name]) else None

    def fail_lost_nodes(self) -> None:
        lost: dict[str, list[str]] = {}
        drained: dict[str, list[str]] = {}
        for name, node in self.powered.items():
            if not (node.up and name in self.before and self.before[name].up and (loss := self._loss(name))):
                continue
            if name in self.doubtful and name not in self.states:
                log.warning("%s has no mark, and may be another cluster's. It will not be deleted.", name)
            elif not node.has("drain", "fail"):
                lost.setdefault(loss, []).append(name)
            elif node.has("allocated", "mixed", "completing"):
                # Its job is requeued, and the administrator's reason stays.
                drained.setdefault(node.reason, []).append(name)
        for reason, names in lost.items():
            self.slurm.fail(names, reason)
        for reason, names in drained.items():
            self.slurm.set_state(names, "down", reason)

    def revive_nodes(self) -> None:
        """Slurm never brings back a down node that is powered down, or a static one whose VM is gone."""
        due = {
            name: node
            for name, node in self.powered.items()
            if node.failed
            and self.now - node.reason_time >= RETRY_SECONDS
            and not node.has("power_down", "powering_down")
        }
        self.slurm.set_state([name for name, node in due.items() if node.has("powered_down")], "resume")
        # idle_on_node_suspend makes these idle. One whose VM runs comes back when its slurmd registers.
        gone = [name for name, node in due.items() if not node.has("powered_down") and self._loss(name)]
        self.slurm.set_state(gone, "power_down")

    def start_static_nodes(self) -> None:
        static = (
            nodeset.node(index) for nodeset in self.nodesets.values() for index in range(nodeset.static)
        )
        held = ("down", "drain", "fail", "power_down", "powering_down")
        off = [name for name in static if (node := self.nodes.get(name)) and node.off and not node.has(*held)]
        self.slurm.set_state(off, "power_up")

    def forget_dynamic_nodes(self) -> None:
        self.slurm.delete(
            name
            for name, node in self.nodes.items()
            if node.has("dynamic_norm")
            and node.failed
            and self.now - node.reason_time >= DYNAMIC_NODE_SECONDS
        )

    def _is_orphan(self, machine: Machine) -> bool:
        if self.now - machine.created < GRACE_SECONDS:
            return False
        # A node that Slurm does not list is unwanted only if the blueprint has dropped it too.
        dropped = nodesets.containing(self.nodesets, machine.name) is None
        views: Iterable[Node | None] = (self.before.get(machine.name), self.nodes.get(machine.name))
        return all(node.off if node else dropped for node in views)

    def delete_orphans(self) -> None:
        for (_, tpu_zone), listing in self.listings.items():
            orphans = [machine for machine in listing.own if self._is_orphan(machine)]
            if tpu_zone:
                for machine in orphans:
                    nodeset = nodesets.containing(self.nodesets, machine.name)
                    preserve = isinstance(nodeset, TpuNodeset) and nodeset.settings["preserve"]
                    self.outcomes += tpus.power_down(self.api, [machine], preserve)
            elif orphans := [vm for vm in orphans if vm.state != "STOPPING"]:
                log.info("Deleting %s, which no node needs", hostlist.compress(vm.name for vm in orphans))
                self.outcomes += compute.delete(self.api, [vm.path for vm in orphans], until_gone=False)

    def delete_policies(self) -> None:
        unused: list[Policy] = []
        for project, region in sorted(
            {(n.project, n.region) for n in self.nodesets.values() if isinstance(n, VmNodeset)}
        ):
            if (project, None) not in self.listings:
                continue
            vms = self.listings[project, None]
            used = vms.policies
            try:
                policies = placement.list_policies(self.api, project, region, self.owner, vms)
            except ApiError as error:
                self.outcomes.append(error)
                continue
            unused += (policy for policy in policies if policy.path not in used)
        if not unused:
            return
        # Read after the policies, so that whoever made one for a resume in flight is seen.
        jobs = self.slurm.jobs()
        starting = {
            name.rpartition("-")[0]
            for name, node in self.slurm.nodes().items()
            if node.has("power_up", "powering_up")
        }
        leftovers = [policy for policy in unused if not self._is_wanted(policy, jobs, starting)]
        for policy in leftovers:
            log.info("Deleting the placement policy %s", policy.name)
        errors = compute.delete(self.api, [policy.path for policy in leftovers], until_gone=False)
        self.outcomes += (
            error for error in errors if error and error.reason != "resourceInUseByAnotherResource"
        )

    def _is_wanted(self, policy: Policy, jobs: set[int], starting: set[str]) -> bool:
        if policy.job is not None:
            return policy.job in jobs
        nodeset = self.nodesets.get(policy.nodeset)
        if f"{self.owner.cluster}-{policy.nodeset}" in starting:
            return True
        if not (isinstance(nodeset, VmNodeset) and nodeset.settings["placement"]):
            return False
        usual = policy._replace(aside=False)
        return policy.first < nodeset.static and usual == batches.policy_of(nodeset, None, policy.first)


def _source(nodeset: Nodeset) -> tuple[str, str | None]:
    return nodeset.project, nodeset.settings["zone"] if isinstance(nodeset, TpuNodeset) else None


def _halted(state: str) -> bool:
    return state in compute.HALTED or state in tpu.HALTED
