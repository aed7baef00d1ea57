"""A deployed stack, as its blueprint names its parts and Google shows them."""

import json
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from components.agent.cloud.api import Api
from components.agent.cloud.owner import DEPLOYMENT_LABEL
from components.agent.slurm import paths
from components.core.late import TextInput, known
from components.gcp.listing import labelled
from components.slurm.controller.settings import ControllerSettings
from infra.blueprint.checked import CheckedBlueprint
from infra.check.planned import planned_modules as deployed

_SSH_SECONDS = 900


class CannotOperate(Exception):
    """The message is for the operator."""


@dataclass(frozen=True)
class Vm:
    project: str
    zone: str
    name: str
    status: str
    labels: dict[str, str]

    @property
    def path(self) -> str:
        return f"projects/{self.project}/zones/{self.zone}/instances/{self.name}"


@dataclass(frozen=True)
class Live:
    blueprint: CheckedBlueprint
    api: Api

    @property
    def clusters(self) -> list[ControllerSettings]:
        every = (module.settings for module in self.blueprint.modules.values())
        return [settings for settings in every if isinstance(settings, ControllerSettings)]

    @cached_property
    def places(self) -> list[tuple[str, str]]:
        """The projects that hold its VMs, each with the deployment label that they have there."""
        found = (
            (plain(module.setting("project_id")), plain(module.setting("labels")[DEPLOYMENT_LABEL]))
            for module in deployed(self.blueprint)
            if module.vms
        )
        return list(dict.fromkeys(found))

    @cached_property
    def vms(self) -> list[Vm]:
        return [
            Vm(project, zone, vm["name"], vm["status"], vm["labels"])
            for project, deployment in self.places
            for zone, vm in labelled(self.api.pages, project, "instances", deployment, "name,status,labels")
        ]


def plain(value: TextInput | None) -> str:
    if (text := known(value)) is None:
        raise CannotOperate(
            "A project or a label is a secret, which only Pulumi can read. Give it with --vars."
        )
    return text


def as_root(project: str, zone: str, name: str, *command: str) -> str:
    """Over SSH through IAP, as the operator's own account: the way that the stack's login command takes."""
    if (gcloud := shutil.which("gcloud")) is None:
        raise CannotOperate(f"gcloud, which reaches {name} through IAP, is not on PATH.")
    ssh = [gcloud, "compute", "ssh", name, f"--zone={zone}", f"--project={project}", "--tunnel-through-iap"]
    try:
        done = subprocess.run(
            [*ssh, "--quiet", f"--command={shlex.join(['sudo', '-n', *command])}"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_SSH_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise CannotOperate(f"{name} did not answer in {_SSH_SECONDS} s.") from None
    if done.returncode:
        raise CannotOperate(f"{name}: {' '.join(done.stderr.split())[-600:]}")
    return done.stdout


def ask_controller(cluster: ControllerSettings, *words: str) -> Any:
    """Its backup, if it has one and does not answer."""
    failures = []
    for name, zone in cluster.controllers.items():
        try:
            said = as_root(plain(cluster.project_id), zone, name, f"{paths.PROGRAMS}/admin", *words)
        except CannotOperate as error:
            failures.append(str(error))
        else:
            # A login script may print before the answer.
            return json.loads(said.splitlines()[-1])
    raise CannotOperate(" ".join(failures))
