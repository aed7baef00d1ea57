"""The `hpcstack` command. Each command imports what it needs when it runs, to keep `validate` quick."""

import click

from infra.cli import adopt, backups, blueprints, drain, operate, projects, reference, review
from infra.deployed.release import RELEASE


@click.group(
    commands=[
        *adopt.COMMANDS,
        *backups.COMMANDS,
        *blueprints.COMMANDS,
        *drain.COMMANDS,
        *operate.COMMANDS,
        *projects.COMMANDS,
        *reference.COMMANDS,
        *review.COMMANDS,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(RELEASE, message="%(prog)s %(version)s")
def main() -> None:
    """HPC and GPU clusters on Google Cloud, from Cluster Toolkit blueprints.

    Exit status: 0 with no error, 1 if the blueprint has errors, 2 for a wrong call.
    """
