"""The resources that a blueprint makes, from running its real components."""

from typing import Any

from components.cloud_model.naming import DYNAMIC_CODE
from components.cloud_model.values import UNKNOWN, reveal
from components.core import late
from infra.deployment import deploy
from infra.recording import Recorder, Registration, record
from infra.stack import CheckedStack


def plan(stack: CheckedStack, name: str = "plan") -> list[Registration]:
    """Cloud resources, by module in the blueprint's order and then by URN."""
    recorder = Recorder()
    record(lambda: deploy(stack), recorder, name)
    order = {module_id: index for index, module_id in enumerate(stack.blueprint.modules)}
    resources = [resource for resource in recorder.registered.values() if resource.custom]
    return sorted(resources, key=lambda resource: (order[str(resource.module)], resource.urn))


def to_json(resource: Registration) -> dict[str, object]:
    # Nothing here can decrypt a stack's secrets, so what the provider marks as secret is safe to show.
    inputs = {name: value for name, value in reveal(resource.inputs).items() if name != DYNAMIC_CODE}
    return {
        "urn": resource.urn,
        "type": resource.type,
        "module": resource.module,
        "inputs": _readable(inputs),
        "depends_on": list(resource.depends_on),
        "protect": resource.protect,
    }


def _readable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _readable(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return [_readable(item) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return late.UNKNOWN if value == UNKNOWN else value
