"""Drives the installed `hpcstack` command, and through it the real Pulumi engine."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import yaml

from tests.support.blueprints import write
from tests.support.shared import ROOT

HPCSTACK = str(Path(sys.executable).with_name("hpcstack"))


def hpcstack(*args, cwd=None, expect=0):
    done = subprocess.run([HPCSTACK, *map(str, args)], cwd=cwd, capture_output=True, text=True, timeout=300)
    assert done.returncode == expect or (expect is None and done.returncode != 0), done.stdout + done.stderr
    assert "Traceback" not in done.stdout + done.stderr
    return done


def project(folder, stacks):
    """This repository's project, with a copy of a folder of stacks."""
    shutil.copy(ROOT / "Pulumi.yaml", folder)
    shutil.copytree(stacks, folder / "stacks")
    (folder / "infra").mkdir()
    shutil.copy(ROOT / "infra" / "__main__.py", folder / "infra")
    return folder


class Stack:
    """A stack of a project in the sandbox. `expect=None` means any failure."""

    def __init__(self, root, name="dev"):
        self.root, self.name = Path(root), name

    @classmethod
    def of(cls, blueprint, folder, *init_args):
        path = blueprint if isinstance(blueprint, Path) else write(blueprint, folder)
        hpcstack("init", folder / "project", "--blueprint", path, *init_args)
        return cls(folder / "project")

    @property
    def file(self):
        return self.root / "stacks" / f"Pulumi.{self.name}.yaml"

    def configure(self, **keys):
        document = yaml.safe_load(self.file.read_text())
        document["config"] |= {f"hpcstack:{key}": value for key, value in keys.items()}
        self.file.write_text(yaml.safe_dump(document))

    def rewrite(self, document):
        write(document, self.root / "stacks")

    def pulumi(self, *args, expect=0):
        return hpcstack("sandbox", *args, "--stack", self.name, cwd=self.root, expect=expect)

    def up(self, expect=0):
        return self.pulumi("up", "--yes", "--skip-preview", expect=expect)

    def repair(self):
        """Runs `hpcstack repair` with the sandbox as its Pulumi."""
        tool = self.root.parent / "tools" / "pulumi"
        tool.parent.mkdir(exist_ok=True)
        tool.write_text(f'#!/bin/sh\nPATH={shlex.quote(os.environ["PATH"])} exec {HPCSTACK} sandbox "$@"\n')
        tool.chmod(0o755)
        with mock.patch.dict(os.environ, PATH=f"{tool.parent}{os.pathsep}{os.environ['PATH']}"):
            hpcstack("repair", "--stack", self.name, cwd=self.root)

    def state(self):
        return json.loads(self.pulumi("stack", "export").stdout)["deployment"].get("resources", [])

    def outputs(self, *flags):
        return json.loads(self.pulumi("stack", "output", "--json", *flags).stdout)

    def preview(self):
        """What would happen to each cloud resource that changes, by URN."""
        steps = json.loads(self.pulumi("preview", "--json").stdout)["steps"]
        return {
            step["urn"]: step["op"]
            for step in steps
            if step["op"] in ("create", "update", "replace", "delete") and "$gcp:" in step["urn"]
        }
