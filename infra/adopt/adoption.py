"""What a takeover would do to each resource, and why it must not happen."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from components.cloud_model.values import Properties, reveal
from components.core.findings import listing
from components.slurm.controller.settings import ControllerSettings
from infra.adopt import kinds
from infra.adopt.checkpoint import checkpoint
from infra.adopt.kinds import Fate
from infra.adopt.matching import Matching
from infra.adopt.terraform import Old
from infra.deployment import deploy
from infra.recording import record
from infra.rehearsal.obstacles import obstacles
from infra.rehearsal.steps import Rehearsal
from infra.resource_names import spoken
from infra.stack import CheckedStack

# Modules that make nothing lasting, or whose VMs and templates are made anew.
_MAY_BE_NEW = ("scripts", "scheduler", "compute", "remote-desktop", "monitoring", "packer")
_GRANTS = (kinds.KEPT["google_project_iam_member"], kinds.KEPT["google_project_service"])
_WAY_OUT = "To leave it alone, take its module out of the blueprint and pass --leave {}."


@dataclass(frozen=True)
class Verdict:
    old: Old
    fate: Fate
    changes: tuple[str, ...] = ()  # the inputs that the first `up` updates in place


@dataclass(frozen=True)
class Adoption:
    verdicts: list[Verdict]
    refusals: list[str]
    checkpoint: Properties


def adoption_of(
    stack: CheckedStack, state: Sequence[Old], left: Collection[str], project: str, name: str
) -> Adoption:
    taken = [old for old in state if old.module not in left]
    matching = Matching(taken)
    record(lambda: deploy(stack), matching, name, preview=False, project=project)
    rehearsal = Rehearsal(list(matching.kept.values()))
    record(lambda: deploy(stack), rehearsal, name, preview=False, project=project)
    steps = {step.old.urn: step for step in rehearsal.steps if step.old}

    verdicts, refusals = [], list(_mismatches(stack, taken, matching))
    for old in state:
        kept = matching.kept.get(old)
        step = steps.get(kept.urn) if kept else None
        fate = Fate.KEPT if kept else _fate(stack, old, left)
        if fate is None:
            refusals.append(_why_not(stack, old))
        elif old.is_half_made and fate is Fate.KEPT:
            refusals.append(
                f"{old.address} is tainted or half replaced. Have Terraform finish, or untaint it."
            )
        elif step and step.action != "update":
            refusals.append(
                f"{old.address} ({old.name}) would be replaced, and what it holds lost, as the blueprint "
                "differs "
                "from it in "
                f"{_differences(step.old.inputs if step.old else {}, step.resource.inputs, step.changed)}."
            )
        if fate:
            verdicts.append(Verdict(old, fate, tuple(sorted(step.changed)) if step else ()))
    refusals += (
        f"{each.step.resource.module}: {spoken(each.step.resource.type, each.step.resource.inputs)}: "
        f"{each.reason}"
        for each in obstacles(rehearsal)
        if each.step.action == "update"
    )
    return Adoption(
        verdicts, refusals, checkpoint(list(matching.kept.values()), matching.registered, project, name)
    )


def _differences(old: Properties, new: Properties, names: Collection[str]) -> str:
    shown = (name for name in sorted(names) if name != "labels")
    return listing(f"{name} ({old.get(name)}, not {reveal(new).get(name)})" for name in shown)


def _fate(stack: CheckedStack, old: Old, left: Collection[str]) -> Fate | None:
    """Of a resource that is not kept."""
    module = stack.blueprint.modules.get(old.module)
    if old.type in kinds.DROPPED:
        return Fate.DROPPED
    if old.module in left:
        return Fate.LEFT
    if module is None:
        return None
    if old.type in (kinds.VM, kinds.TEMPLATE) and isinstance(module.settings, ControllerSettings):
        return Fate.MADE_ANEW
    holds_only_scripts = old.type == "google_storage_bucket" and module.kind.role in ("scripts", "scheduler")
    is_dynamic_template = old.type == kinds.TEMPLATE and module.kind.role == "compute"
    return Fate.LEFT if old.type in kinds.LEFT or holds_only_scripts or is_dynamic_template else None


def _why_not(stack: CheckedStack, old: Old) -> str:
    if old.module not in stack.blueprint.modules:
        return f"{old.address} is of no module in the blueprint. Add it, or pass --leave {old.module}."
    if old.type in kinds.KEPT:
        return (
            f"{old.address} is {old.id}, and the blueprint makes no such thing. Is it the one that was "
            "deployed?"
        )
    return (
        f"{old.address} is a {old.type}, which hpcstack does not know how to take over. "
        f"{_WAY_OUT.format(old.module)}"
    )


def _mismatches(stack: CheckedStack, state: Sequence[Old], matching: Matching) -> Iterator[str]:
    """What the blueprint has, and the state lacks."""
    modules = stack.blueprint.modules
    for new in matching.new:
        is_lasting = new.type in kinds.KEPT.values() and new.type not in _GRANTS
        if is_lasting and modules[str(new.module)].kind.role not in _MAY_BE_NEW:
            yield (
                f"{new.module}: the blueprint has {spoken(new.type, new.inputs)}, and the state has not. "
                "Give the "
                "state of every group, and the vars that it was deployed with. Add new modules afterwards."
            )
    for module in modules.values():
        if isinstance(cluster := module.settings, ControllerSettings):
            own = [old for old in state if old.module == module.id]
            if not any(
                old.id.endswith(f"/zones/{cluster.zone}/instances/{cluster.controller_name}") for old in own
            ):
                yield f"{module.id}: the state has no controller {cluster.controller_name} in {cluster.zone}."
            deployed = {key for old in own for key in re.findall(r'nodeset_template\["(\w+)"\]', old.address)}
            if missing := deployed - {nodeset.short_name for nodeset in cluster.vm_nodesets}:
                yield f"{module.id}: the blueprint lacks the deployed nodesets {listing(sorted(missing))}."
