"""What the operator must know and do, before and after the takeover."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

from components.slurm.controller.bundle import exported_folders
from components.slurm.controller.settings import ControllerSettings
from infra.adopt.adoption import Adoption
from infra.adopt.kinds import Fate
from infra.stack import CheckedStack

_SPOOL = "/var/spool/slurm"
_NEVER_AGAIN = (
    "Never run Terraform or gcluster there again, not even apply: the old state still lists what is kept, "
    "and "
    "its clean-up deletes nodes by name. Archive the state and the deployment folder now."
)
_DOWNTIME = (
    "Slurm and the login nodes are away from the old controller's stop until the new one is ready: the "
    "time of "
    "a snapshot and a boot. Running jobs end; queued jobs stay queued."
)


@dataclass
class Guide:
    downtime: str = "None."
    lost: list[str] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)


def guide_for(stack: CheckedStack, adoption: Adoption, folder: str, name: str, state_file: str) -> Guide:
    guide, there = Guide(), f"--stack {name}"
    guide.steps.append(f"Rehearse with no cloud: cd {shlex.quote(folder)} && hpcstack sandbox up {there}")
    for module in stack.blueprint.modules.values():
        if isinstance(cluster := module.settings, ControllerSettings):
            kept = (each.old for each in adoption.verdicts if each.fate is Fate.KEPT)
            has_disk = any(old.module == module.id and old.name == cluster.state_disk_name for old in kept)
            guide.downtime = _DOWNTIME
            guide.lost += _losses(cluster, has_disk)
            guide.steps += _preparations(cluster, has_disk)
    guide.steps += [
        _NEVER_AGAIN,
        f"Hand the resources to Pulumi, which changes nothing in the cloud: pulumi stack init {name} && "
        f"pulumi stack import {there} --file {state_file} && pulumi refresh {there}",
        f"Run pulumi up {there}. Go on only if its preview replaces and deletes nothing.",
        f"Delete {state_file}: a second import would take Pulumi's state back to today.",
    ]
    buckets = (each.old for each in adoption.verdicts if each.fate is Fate.LEFT)
    if names := [old.name for old in buckets if old.type == "google_storage_bucket"]:
        guide.steps.append(
            f"Once all is well, delete the snapshots named toolkit-*, and the buckets {', '.join(names)}."
        )
    return guide


def _losses(cluster: ControllerSettings, has_disk: bool) -> Iterator[str]:
    folders, name = " and ".join(exported_folders(cluster)), cluster.controller_name
    if not has_disk:
        yield f"The queue and the accounting: {name} has no state disk that is kept."
    if folders:
        yield f"{folders}, on the boot disk of {name}" + (", unless you copy as below." if has_disk else ".")
    yield (
        f"All else on the disks of {name} and the login nodes, such as packages. Snapshots keep all of this."
    )


def _preparations(cluster: ControllerSettings, has_disk: bool) -> Iterator[str]:
    on = f"On {cluster.controller_name}"
    yield (
        f"{on}, start no more jobs, and wait until `squeue -t running` is empty: "
        "for p in $(sinfo -ho %R); do sudo scontrol update partition=$p state=down; done. "
        "The takeover deletes every compute node that is left."
    )
    if cluster.tpu_nodesets or cluster.dynamic_nodesets or any(each.flex for each in cluster.vm_nodesets):
        yield (
            "Delete the cluster's TPUs and managed instance groups yourself. The takeover deletes only "
            "plain nodes."
        )
    if has_disk and (folders := exported_folders(cluster)):
        yield (
            f"{on}, copy what it shares to the state disk, which must have room: sudo mkdir -p "
            f"{_SPOOL}/files && "
            f"sudo cp -a --parents {shlex.join(folders)} {_SPOOL}/files/"
        )
    if has_disk:
        yield (
            f"{on}, if {_SPOOL}/mysql is missing (before Toolkit v1.59), the accounting is lost unless you "
            "run: "
            f"sudo systemctl stop slurmdbd mariadb && sudo cp -a /var/lib/mysql {_SPOOL}/"
        )
