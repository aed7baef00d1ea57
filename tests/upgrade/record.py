"""Keeps what this version deploys, to test later ones against: `python -m tests.upgrade.record`."""

import gzip
import json
import shutil
import tempfile
from pathlib import Path

from infra.deployed.release import RELEASE
from infra.resource_names import cloud_name
from tests.provider import corpus
from tests.support.engine import Stack, project
from tests.support.shared import ROOT

RELEASES = Path(__file__).with_name("releases")


def names():
    """The URN and cloud name of every resource of the blueprints that turn on every setting."""
    return sorted(
        {f"{r['urn']} {cloud_name(r['inputs'])}".strip() for r in corpus.previewed(corpus.examples())}
    )


def main():
    release = RELEASES / RELEASE
    shutil.copytree(ROOT / "stacks", release / "stacks")
    (release / "names.txt").write_text("\n".join(names()) + "\n")
    for file in sorted((release / "stacks").glob("Pulumi.*.yaml")):
        with tempfile.TemporaryDirectory() as folder:
            stack = Stack(project(Path(folder), release / "stacks"), file.name.split(".")[1])
            stack.up()
            state = json.loads(stack.pulumi("stack", "export").stdout)
        for resource in state["deployment"]["resources"]:
            # These name paths of the machine that ran it.
            resource.pop("sourcePosition", None)
            resource.pop("stackTrace", None)
        (release / f"{stack.name}.json.gz").write_bytes(gzip.compress(json.dumps(state).encode(), mtime=0))


if __name__ == "__main__":
    main()
