"""The Pulumi program."""

from pathlib import Path
from typing import Any

import pulumi

from components.core.findings import ERROR, WARNING
from components.deploy import pulumi_internals
from infra.blueprint import rendering
from infra.deployment import deploy
from infra.launch import collect_garbage_rarely
from infra.own_program import stop_if_offline
from infra.rehearsal import guard
from infra.scaffold import adopted_state
from infra.stack import CheckedStack, EngineConfig, Project, check_stack


def run() -> dict[str, Any]:
    """Deploys the current stack's blueprint, and returns its components by module id.

    With any error in the blueprint, it registers nothing.
    """
    stop_if_offline()
    collect_garbage_rarely()
    # `main:` in Pulumi.yaml moves the working directory below the project's root.
    project = Project.around(Path.cwd()) or Project(Path.cwd())
    engine = EngineConfig(*pulumi_internals.engine_config())
    stack = check_stack(project, pulumi.get_stack(), engine=engine)
    errors = []
    for finding in stack.blueprint.findings:
        text = rendering.plain(finding, project.root)
        if finding.severity is ERROR:
            errors.append(text)
        else:
            (pulumi.log.warn if finding.severity is WARNING else pulumi.log.info)(text)
    if errors:
        raise pulumi.RunError("\n".join([*errors, "Nothing was changed."]))
    refusal = _refusal(project, stack) if stack.rehearse else None
    # A preview goes on, so that it still shows the change that is refused.
    components = deploy(stack) if not refusal or pulumi_internals.is_dry_run() else {}
    if refusal:
        raise pulumi.RunError(refusal)
    return components


def _refusal(project: Project, stack: CheckedStack) -> str | None:
    try:
        state = guard.current_state(project.root)
        reasons = guard.refusals(stack, state)
    except guard.CannotRehearse as error:
        pulumi.log.warn(f"This change is not rehearsed, so it may stop half way. {error}")
        return None
    adopted = project.stack_folder / adopted_state(pulumi.get_stack())
    if adopted.exists() and not state:
        return (
            "This stack takes over resources that Pulumi does not know yet. First run: "
            f"pulumi stack import --file {adopted.relative_to(project.root)}\n"
            "If they are gone, delete that file. Nothing was changed."
        )
    if any(resource.gone for resource in state):
        pulumi.log.warn(
            "An earlier up stopped in the middle of a replacement. A Pulumi CLI older than 3.131 can finish "
            "it only with --disable-integrity-checking."
        )
    return (
        "\n".join(["This change would stop half way.", *reasons, "Nothing was changed."]) if reasons else None
    )
