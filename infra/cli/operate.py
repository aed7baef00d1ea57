"""Commands that act on a deployed stack."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from infra.blueprint import rendering
from infra.blueprint.cost import basis, dollars
from infra.cli import options, output

if TYPE_CHECKING:
    from infra.operate.live import Live
    from infra.operate.status import Status


def _stack_options(command: options.Command) -> options.Command:
    stack = click.option("-s", "--stack", required=True, help="A deployed stack of this project.")
    return stack(options.var_options(options.format_option("text", "json")(command)))


@contextmanager
def _live(source: dict[str, Any]) -> Iterator["Live"]:
    from components.agent.cloud.errors import ApiError
    from infra.cli import online
    from infra.operate.live import CannotOperate, Live

    blueprint = options.checked(None, **source).blueprint
    if not blueprint.is_whole:
        output.print_findings(blueprint.findings, stderr=True)
        output.finish(blueprint.findings)
    try:
        with online.google(source["stack"]) as api:
            yield Live(blueprint, api)
    except (ApiError, CannotOperate) as error:
        raise click.ClickException(_printable(str(error))) from None


def _printable(text: str) -> str:
    """Users of a VM can write its logs and its guest attributes."""
    return "\n".join(map(rendering.printable, text.splitlines()))


def _print_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2))


@click.command()
@_stack_options
def status(output_format: str, **source: Any) -> None:
    """Show a stack's VMs, nodes, queue, backups and cost. Exits with 1 if it is unhealthy."""
    from infra.operate.status import status_of

    with _live(source) as live:
        found = status_of(live)
    if output_format == "json":
        _print_json({"healthy": not found.problems, **asdict(found)})
    else:
        _print_status(found)
    raise SystemExit(bool(found.problems))


def _print_status(found: "Status") -> None:
    output.print_table(("VM", "Zone", "Status", "Readiness"), [list(vm.values()) for vm in found.vms])
    lines = []
    for name, cluster in found.clusters.items():
        click.echo()
        rows = [(g["names"], str(g["count"]), "+".join(g["states"]), g["reason"]) for g in cluster["nodes"]]
        output.print_table((f"Nodes of {name}", "Count", "State", "Reason"), rows)
        jobs = ", ".join(f"{count} {state}" for state, count in cluster["jobs"].items())
        lines.append(f"Queue of {name}: {jobs or 'empty'}")
        lines += [f"On an old template: {', '.join(cluster['old_template'])}"] * bool(cluster["old_template"])
        lines += (f"Drained: {target}" for target in cluster["draining"])
        lines += (f"In the last day, {node}: {why}" for node, why in cluster["boot_failures"].items())
    lines += (f"Last backup of {module}: {time or 'none'}" for module, time in found.last_backups.items())
    unpriced = f", without {', '.join(found.unpriced)}" if found.unpriced else ""
    lines.append(f"Running now: {dollars(found.cost_hourly)} an hour at {basis()}{unpriced}")
    lines += (
        ["", *(f"Unhealthy: {problem}" for problem in found.problems)] if found.problems else ["", "Healthy."]
    )
    click.echo(_printable("\n".join(["", *lines])))


@click.command()
@click.argument("vm")
@_stack_options
@click.option("-n", "--lines", type=click.IntRange(1, 20_000), default=200, help="From the end of each log.")
def logs(vm: str, lines: int, output_format: str, **source: Any) -> None:
    """Show a VM's boot and agent log, also of a node that is gone."""
    from infra.operate.logs import logs_of

    if not re.fullmatch(r"[a-z][-a-z0-9]{0,62}", vm):
        raise click.BadParameter("It is not the name of a VM.", param_hint="VM")
    with _live(source) as live:
        found = list(logs_of(live, vm, lines))
    if output_format == "json":
        _print_json({"vm": vm, "logs": found})
    for log in found if output_format == "text" else ():
        click.echo(_printable(f"--- {log['source']}\n{log['text'] or 'Not read: ' + log['error']}"))
    if not any(log["text"] for log in found):
        raise click.ClickException(f"No log of {vm} was found.")


@click.command()
@click.argument("target")
@_stack_options
@click.option("--roll", is_flag=True, help="Only replace nodes of an old template, each after its jobs.")
@click.option("--undo", is_flag=True, help="Let the nodes take jobs again.")
@click.option("--no-wait", is_flag=True, help="Return at once. The cluster goes on by itself.")
def drain(target: str, roll: bool, undo: bool, no_wait: bool, output_format: str, **source: Any) -> None:
    """Start no more jobs on a partition or nodeset, and wait for those that run."""
    from infra.operate.drain import follow

    action, said = "undo" if undo else "roll" if roll else "drain", ""
    with _live(source) as live:
        for progress in follow(live, target, action):
            if progress["waiting_for"] not in ("", said):
                said = progress["waiting_for"]
                click.echo(f"Waiting for {progress['count']} node(s): {said}", err=True)
            if no_wait:
                break
    if output_format == "json":
        _print_json({"target": target, "action": action, "done": not progress["count"], **progress})
    elif not progress["count"]:
        end = {"undo": "takes jobs again", "roll": "is rolled", "drain": "is drained, until --undo"}[action]
        held = (
            progress["left_alone"]
            and f" Left alone, as an administrator drained them: {progress['left_alone']}"
        )
        click.echo(f"{target} {end}.{held}")


@click.command()
@click.argument("module", required=False)
@_stack_options
@click.option("--list", "only_list", is_flag=True, help="List the backups, and take none.")
def backup(module: str | None, only_list: bool, output_format: str, **source: Any) -> None:
    """Back up a stack's state disks, Filestore instances and NFS servers now, or one of them."""
    from components.slurm.controller.settings import ControllerSettings
    from infra.operate import backups
    from infra.operate.live import CannotOperate, ask_controller

    found: list[backups.Backup] = []
    with _live(source) as live:
        for holder in backups.holders(live.blueprint, module):
            if only_list:
                found += backups.backups_of(live.api, holder)
                continue
            try:
                if isinstance(holder.module.settings, ControllerSettings):
                    ask_controller(holder.module.settings, "dump")
            except CannotOperate as error:
                click.echo(
                    _printable(f"The backup will hold an older dump of the database. {error}"), err=True
                )
            click.echo(f"Backing up {holder.module.id}.", err=True)
            found.append(backups.take(live.api, holder))
    if output_format == "json":
        _print_json({"backups": [asdict(each) for each in found]})
    else:
        rows = [(b.module, b.name, b.created, "" if b.ready else "not ready") for b in found]
        output.print_table(("Module", "Backup", "Taken", ""), rows)


@click.command()
@click.argument("module")
@_stack_options
@click.option("--from", "name", help="A backup's name. The default is the newest.")
@click.option("--zone", help="Another zone of the region to restore in.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
def restore(
    module: str, name: str | None, zone: str | None, yes: bool, output_format: str, **source: Any
) -> None:
    """Bring a controller or a file system back from a backup. What it replaces stays in the project."""
    from infra.operate import backups
    from infra.operate import restore as restoring

    with _live(source) as live:
        [holder] = backups.holders(live.blueprint, module)
        moved, chosen = restoring.placement(holder, zone), restoring.chosen(live.api, holder, name)
        click.echo(
            f"{module} goes back to {chosen.created}, in {zone or holder.store.location}. "
            f"Jobs that use it end. {holder.store.name} is kept, and billed until you delete it.\n"
            "This runs `pulumi up`, which also deploys any other change in this checkout.",
            err=True,
        )
        if not yes:
            click.confirm("Restore?", abort=True, err=True)
        restoring.restore(
            restoring.Pulumi(options.current_project().root, source["stack"]), holder, chosen, moved
        )
    if output_format == "json":
        _print_json({"restored": asdict(chosen), "kept": holder.store.name})
    else:
        click.echo(f"{module} is restored from {chosen.name}. Commit the stack's file, which now says so.")


COMMANDS = (status, logs, drain, backup, restore)
