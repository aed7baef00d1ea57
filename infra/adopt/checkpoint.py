"""A Pulumi state that holds the kept resources, for `pulumi stack import`.

Pulumi's `import` option is not used. Left in a program it can delete what it imported, and it reads some of
Filestore's inputs as empty, which plans a replacement.
"""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from components.cloud_model.values import Properties
from infra.recording import Registration
from infra.rehearsal.state import Existing


def checkpoint(
    kept: Sequence[Existing], registered: Mapping[str, Registration], project: str, stack: str
) -> Properties:
    root = f"urn:pulumi:{stack}::{project}::pulumi:pulumi:Stack::{project}-{stack}"
    entries: dict[str, Properties] = {root: {"urn": root, "custom": False, "type": "pulumi:pulumi:Stack"}}

    def add_component(urn: str) -> None:
        if urn not in entries:
            add_component((component := registered[urn]).parent)
            inputs = {"module": component.inputs.get("module")}
            entries[urn] = {
                "urn": urn,
                "custom": False,
                "type": component.type,
                "inputs": inputs,
                "parent": component.parent,
            }

    # Each was registered after all that it depends on.
    for resource in kept:
        add_component(resource.parent)
        entries[resource.urn] = {
            "urn": resource.urn,
            "custom": True,
            "type": resource.type,
            "id": resource.id,
            "inputs": resource.inputs,
            "outputs": resource.outputs,
            "parent": resource.parent,
            "protect": resource.protect,
            "dependencies": [urn for urn in resource.depends_on if urn in entries],
        }
    manifest = {"time": datetime.now(UTC).isoformat(timespec="seconds"), "magic": "", "version": ""}
    return {"version": 3, "deployment": {"manifest": manifest, "resources": list(entries.values())}}
