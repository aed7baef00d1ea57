"""The state that an `up` of a blueprint would leave, made with no engine."""

from datetime import UTC, datetime

from infra.deployment import deploy
from infra.recording import record
from infra.rehearsal.steps import Rehearsal
from infra.stack import CheckedStack
from tests.support.blueprints import check


def exported(document, created=None):
    """Returns it as `pulumi stack export` would, but with no record and with its secrets in the clear."""
    blueprint, played = check(document), Rehearsal()
    assert blueprint.ok, blueprint.findings
    record(lambda: deploy(CheckedStack(blueprint)), played, "dev", preview=False)
    made = {resource.urn: resource for resource in played.after}
    entries = [
        {
            "urn": urn,
            "type": resource.type,
            "custom": resource.custom,
            "parent": resource.parent,
            "inputs": resource.inputs,
            "protect": resource.protect,
            "dependencies": list(resource.depends_on),
            "created": created or datetime.now(UTC).isoformat(),
            **({"id": made[urn].id, "outputs": made[urn].outputs} if resource.custom else {}),
        }
        for urn, resource in played.registered.items()
    ]
    root = {"urn": entries[0]["parent"], "type": "pulumi:pulumi:Stack", "custom": False}
    entries.insert(0, root)
    return {"version": 3, "deployment": {"resources": entries}}
