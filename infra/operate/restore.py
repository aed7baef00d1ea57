"""Has Pulumi bring a module back from a backup, and leave what that replaces in the project."""

import json
import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from components.agent.cloud.api import Api
from components.core.findings import did_you_mean
from infra.operate.backups import Backup, Holder, backups_of
from infra.operate.live import CannotOperate
from infra.toolchain import pulumi_executable

_STANDARD_ERROR = 2
_TYPES = {"disk": "gcp:compute/disk:Disk", "filestore": "gcp:filestore/instance:Instance"}


def chosen(api: Api, holder: Holder, name: str | None) -> Backup:
    ready = {backup.name: backup for backup in backups_of(api, holder) if backup.ready}
    if not ready or (name and name not in ready):
        hint = did_you_mean(name or "", ready) or "`hpcstack backup --list` shows what there is."
        raise CannotOperate(f"{holder.module.id} has no finished backup{f' {name}' if name else ''}. {hint}")
    return ready[name or list(ready)[-1]]


def placement(holder: Holder, zone: str | None) -> dict[str, str]:
    """What moves the module to `zone`."""
    if zone and (
        zone.rpartition("-")[0] != holder.store.region or holder.store.location == holder.store.region
    ):
        raise CannotOperate(f"{holder.module.id} is in {holder.store.location}, and cannot move to {zone}.")
    return {"zone": zone} if zone else {}


@dataclass(frozen=True)
class Pulumi:
    root: Path
    stack: str

    def __call__(self, *args: str, given: str | None = None, read: bool = False) -> str:
        """What it prints goes to standard error, to leave standard output to JSON."""
        done = subprocess.run(
            [pulumi_executable(), *args, "--stack", self.stack],
            cwd=self.root,
            input=given,
            stdout=subprocess.PIPE if read else _STANDARD_ERROR,
            text=True,
        )
        if done.returncode:
            then = " Mend the cause and run `pulumi up`, which goes on with the restore." * (args[0] == "up")
            raise CannotOperate(f"`pulumi {' '.join(args[:2])}` failed.{then}")
        return done.stdout


def restore(pulumi: Pulumi, holder: Holder, backup: Backup, moved: dict[str, str]) -> None:
    _keep_when_dropped(pulumi, holder)
    stamp = f"at-{datetime.now(UTC):%Y%m%d-%H%M%S}"
    values = {"restore_from.backup": backup.link, "restore_from.stamp": stamp, **moved}
    pairs = (
        f"--plaintext=hpcstack:restored.{holder.module.id}.{key}={value}" for key, value in values.items()
    )
    pulumi("config", "set-all", "--path", *pairs)
    pulumi("up", "--yes", "--skip-preview")


def _keep_when_dropped(pulumi: Pulumi, holder: Holder) -> None:
    """Pulumi takes these two options from the state. An `up` with no restore sets both back."""
    state, store = json.loads(pulumi("stack", "export", read=True)), holder.store
    old = [
        resource
        for resource in state["deployment"].get("resources") or ()
        if resource["type"] == _TYPES[store.kind] and store.has_had_name(str(resource["inputs"].get("name")))
    ]
    for resource in old:
        resource |= {"protect": False, "retainOnDelete": True}
    if old:
        pulumi("stack", "import", given=json.dumps(state))
