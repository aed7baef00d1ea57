"""What `hpcstack status`, `logs`, `drain` and `backup` run on the controller, as root. It prints JSON."""

from __future__ import annotations

import json
import sys
import time
from collections import Counter

from ..cloud import compute
from ..cloud.api import Api, ApiError
from ..contract import ClusterStatus, DrainProgress, NodeGroup
from ..host import commands, files
from ..host.errors import EXPECTED, AgentError
from ..host.metadata import Metadata
from ..host.system import Host
from ..power import hostlist, nodesets
from ..power.slurm import Node, Slurm
from . import accounting, bundle, paths

_RESERVATION = "hpcstack-drain-"
_ROLLING = "Moving to a new template"
_RECENT_SECONDS = 24 * 3600
# States that say nothing of a node's health.
_PLAIN = {"cloud", "dynamic_norm", "reserved"}


def run(command: str, name: str = "") -> int:
    commands.complete_path()
    admin = _Admin(Host(), Api(Metadata().token))
    try:
        print(json.dumps(getattr(admin, command)(*filter(None, [name]))))
    except (ApiError, *EXPECTED) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


class _Admin:
    """A `target` is partition:NAME or nodeset:NAME."""

    def __init__(self, host: Host, api: Api) -> None:
        self._host, self._api, self._slurm = host, api, Slurm(host.run)
        self._cluster = bundle.OWN.cluster

    def status(self) -> ClusterStatus:
        alike: dict[tuple[frozenset[str], str], list[str]] = {}
        for name, node in self._slurm.nodes().items():
            alike.setdefault((node.state - _PLAIN, "" if node.reason == "none" else node.reason), []).append(
                name
            )
        groups: list[NodeGroup] = [
            {
                "states": sorted(states),
                "reason": reason,
                "count": len(names),
                "names": hostlist.compress(names),
            }
            for (states, reason), names in alike.items()
        ]
        failures = self._host.path(paths.BOOT_FAILURES).glob("*")
        return {
            "nodes": groups,
            "jobs": dict(Counter(self._host.run("squeue", "--all", "-h", "-o", "%T").output.lower().split())),
            "old_template": sorted(self._on_old_templates()),
            "draining": [name[len(_RESERVATION) :].replace("-", ":", 1) for name in self._reservations()],
            "boot_failures": {
                file.name: files.read(file).partition("\n")[0]
                for file in sorted(failures)
                if time.time() - file.stat().st_mtime < _RECENT_SECONDS
            },
        }

    def boot_failure(self, node: str) -> str:
        return files.read(self._host.path(paths.BOOT_FAILURES) / node.replace("/", ""))

    def dump(self) -> None:
        if not self._cluster["database"]:
            accounting.dump(self._host)

    def drain(self, target: str) -> DrainProgress:
        """By a reservation: a node's DRAIN ends at power-down, and a partition's at reconfiguring."""
        nodes, name = self._nodes_of(target), _RESERVATION + target.replace(":", "-")
        if name not in self._reservations():
            words = ["StartTime=now", "Duration=infinite", "Users=root", "Flags=MAINT,IGNORE_JOBS"]
            self._host.run(
                "scontrol", "create", f"ReservationName={name}", f"Nodes={hostlist.compress(nodes)}", *words
            )
        busy = [name for name, node in nodes.items() if node.has("allocated", "mixed", "completing")]
        return {"waiting_for": hostlist.compress(busy), "count": len(busy), "left_alone": ""}

    def roll(self, target: str) -> DrainProgress:
        nodes = self._nodes_of(target)
        old = {name: nodes[name] for name in self._on_old_templates() if name in nodes}
        leaving = {
            name
            for name, node in old.items()
            if node.has("powering_down", "powered_down") or node.state >= {"drain", "power_down"}
        }
        # Powering down would clear an administrator's own reason.
        held = {name for name, node in old.items() if node.has("drain", "fail") and name not in leaving}
        self._slurm.set_state(old.keys() - leaving - held, "power_down_asap", _ROLLING)
        waiting = sorted(old.keys() - held)
        return {
            "waiting_for": hostlist.compress(waiting),
            "count": len(waiting),
            "left_alone": hostlist.compress(sorted(held)),
        }

    def undo(self, target: str) -> DrainProgress:
        if (name := _RESERVATION + target.replace(":", "-")) in self._reservations():
            self._host.run("scontrol", "delete", f"ReservationName={name}")
        nodes = self._nodes_of(target).items()
        rolling = [name for name, node in nodes if _ROLLING in node.reason and not node.has("powering_down")]
        # Slurm cannot take a power-down back, so these take jobs again and go when they are next idle.
        self._slurm.set_state(rolling, "undrain")
        return {"waiting_for": "", "count": 0, "left_alone": ""}

    def _nodes_of(self, target: str) -> dict[str, Node]:
        kind, _, name = target.partition(":")
        every = self._slurm.nodes()
        if kind == "partition":
            lines = self._host.run("sinfo", "-h", f"--partition={name}", "-o", "%N").output.split()
            names = [node for line in lines for node in hostlist.expand(line)]
        else:
            names = [
                node for node in every if node.rpartition("-")[0] == f"{self._cluster['cluster']}-{name}"
            ]
        if not names:
            raise AgentError(f"The deployed cluster has no nodes in a {kind} {name}.")
        return {node: every[node] for node in names}

    def _reservations(self) -> list[str]:
        words = self._host.run("scontrol", "--oneliner", "show", "reservations").output.split()
        return [
            word.partition("=")[2] for word in words if word.startswith(f"ReservationName={_RESERVATION}")
        ]

    def _on_old_templates(self) -> list[str]:
        current = {
            n.name: n for n in nodesets.powered(self._cluster).values() if isinstance(n, nodesets.VmNodeset)
        }
        owner = nodesets.owner_of(self._cluster)
        return [
            vm.name
            for project in {nodeset.project for nodeset in current.values()}
            for vm in compute.list_vms(self._api, project, owner).own
            if vm.nodeset in current and vm.template != current[vm.nodeset].template_mark
        ]
