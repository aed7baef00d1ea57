"""`hpcstack drain`."""

import click

from infra.cli.deployed import connected, print_json, stack_options


@click.command()
@click.argument("target")
@stack_options
@click.option("--roll", is_flag=True, help="Only replace nodes of an old template, each after its jobs.")
@click.option("--undo", is_flag=True, help="Let the nodes take jobs again.")
@click.option("--no-wait", is_flag=True, help="Return at once. The cluster goes on by itself.")
def drain(target: str, stack: str, roll: bool, undo: bool, no_wait: bool, output_format: str) -> None:
    """Start no more jobs on a partition or nodeset, and wait for those that run."""
    from infra.operate.drain import follow

    action, said = "undo" if undo else "roll" if roll else "drain", ""
    with connected(stack) as (deployed, _):
        for progress in follow(deployed, target, action):
            if progress["waiting_for"] not in ("", said):
                said = progress["waiting_for"]
                click.echo(f"Waiting for {progress['count']} node(s): {said}", err=True)
            if no_wait:
                break
    if output_format == "json":
        print_json({"target": target, "action": action, "done": not progress["count"], **progress})
    elif not progress["count"]:
        end = {"undo": "takes jobs again", "roll": "is rolled", "drain": "is drained, until --undo"}[action]
        held = (
            progress["left_alone"]
            and f" Left alone, as an administrator drained them: {progress['left_alone']}"
        )
        click.echo(f"{target} {end}.{held}")


COMMANDS = (drain,)
