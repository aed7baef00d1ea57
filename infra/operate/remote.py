"""Runs commands on a stack's VMs."""

import json
import shlex
import shutil
import subprocess
from typing import Any, Protocol

from components.agent.slurm import paths
from infra.deployed.model import Cluster
from infra.operate.errors import CannotOperate

_SSH_SECONDS = 900


class Reachable(Protocol):
    @property
    def project(self) -> str: ...
    @property
    def zone(self) -> str: ...
    @property
    def name(self) -> str: ...


def as_root(vm: Reachable, *command: str, seconds: float = _SSH_SECONDS) -> str:
    """Runs a command over SSH through IAP, as the operator's own account, and returns its output."""
    if (gcloud := shutil.which("gcloud")) is None:
        raise CannotOperate(f"gcloud, which reaches {vm.name} through IAP, is not on PATH.")
    place = [f"--zone={vm.zone}", f"--project={vm.project}"]
    ssh = [gcloud, "compute", "ssh", vm.name, *place, "--tunnel-through-iap"]
    try:
        done = subprocess.run(
            [*ssh, "--quiet", f"--command={shlex.join(['sudo', '-n', *command])}"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        raise CannotOperate(f"{vm.name} did not answer in {seconds} s.") from None
    if done.returncode:
        raise CannotOperate(f"{vm.name}: {' '.join(done.stderr.split())[-600:]}")
    return done.stdout


def ask(vm: Reachable, command: str, **arguments: str) -> Any:
    """Runs an admin command on a VM of a Slurm cluster, and returns its answer."""
    said = as_root(vm, f"{paths.PROGRAMS}/admin", command, *arguments.values())
    # A login script may print before the answer.
    return json.loads(said.splitlines()[-1])


def ask_controller(cluster: Cluster, command: str, **arguments: str) -> Any:
    """Runs an admin command on the controller. Tries the backup controller if the first does not answer."""
    failures = []
    for vm in cluster.controllers:
        try:
            return ask(vm, command, **arguments)
        except CannotOperate as error:
            failures.append(str(error))
    raise CannotOperate(" ".join(failures) or f"The stack has no controller of {cluster.name}.")
