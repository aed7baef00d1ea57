"""Builds the components of a checked stack."""

import pkgutil
from functools import partial

import pulumi

from components.core.late import Ref
from components.deploy.inputs import Deployment
from infra.blueprint.parts import build_needs, owners
from infra.blueprint.scope import in_order
from infra.stack import CheckedStack


def deploy(stack: CheckedStack) -> dict[str, pulumi.ComponentResource]:
    """Registers every resource, and the stack's outputs, named `<output>_<module id>` as in Toolkit."""
    for register in stack.transforms:
        register()
    modules = stack.blueprint.modules
    deployment = Deployment(unprotected=stack.unprotected, ready_timeout=stack.ready_timeout)
    needs = build_needs(modules)
    for module_id in in_order(needs)[0]:
        module = modules[module_id]
        component = pkgutil.resolve_name(str(module.kind.component))
        # Some outputs are plain values, yet whoever takes one must still wait for its module.
        after = [deployment.built[needed].component for needed in needs[module_id]]
        aliases = [pulumi.Alias(name=previous) for previous in module.previous_ids]
        options = pulumi.ResourceOptions(depends_on=after, aliases=aliases)
        component(module_id, module.settings, options, deployment=deployment)

    for module in (modules[module_id] for module_id in owners(modules)):
        outputs = module.kind.outputs(module.settings, partial(Ref, module.id))
        sensitive = dict.fromkeys(module.kind.exports, False) | {e.name: e.sensitive for e in module.exports}
        for name, is_sensitive in sensitive.items():
            value = deployment.resolve(getattr(outputs, name))
            pulumi.export(f"{name}_{module.id}", pulumi.Output.secret(value) if is_sensitive else value)
    return {module_id: built.component for module_id, built in deployment.built.items()}
