"""The operator's machine: `hpcstack` commands, with stand-ins for gcloud and for Pulumi's backend."""

import json
import os
import shlex
import sys
from contextlib import chdir
from unittest import mock

from click.testing import CliRunner

from infra.cli import main
from infra.operate import drain
from tests.support.engine import HPCSTACK

IAP = "35.235.240.0/20"
# It takes only gcloud's own options, finds a VM only in its zone, and has no way in but IAP.
_GCLOUD = """#!{python}
import argparse, json, os, sys
parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("group", choices=["compute"])
parser.add_argument("verb", choices=["ssh"])
parser.add_argument("name")
for option in ("--zone", "--project", "--command"):
    parser.add_argument(option, required=True)
parser.add_argument("--tunnel-through-iap", action="store_true", required=True)
parser.add_argument("--quiet", action="store_true")
given = parser.parse_args()
enter = json.load(open({table!r})).get(f"{{given.project}}/{{given.zone}}/{{given.name}}")
if not enter:
    sys.exit("ERROR: (gcloud.compute.ssh) [/usr/bin/ssh] exited with return code [255].")
os.execvp(enter[0], [*enter, 'echo Welcome; sudo() {{ [ "$1" = -n ] && "${{@:2}}"; }}; ' + given.command])
"""
_PULUMI = """#!/bin/sh
export PATH={path}
{hpcstack} sandbox "$@" || exit
# The sandbox sets config in a copy of the stack's file.
[ "$1" != config ] || sed /^encryptionsalt/d .hpcstack/sandbox/project/Pulumi.dev.yaml >stacks/Pulumi.dev.yaml
"""


def operate(deployment, *args, expect=0):
    """The command's JSON."""
    cloud, root = deployment.cloud, deployment.stack.root
    tools = root.parent / "tools"
    tools.mkdir(exist_ok=True)
    cloud.fleet.settle()
    admits_iap = any(
        IAP in rule.get("sourceRanges", ()) and "22" in allowed.get("ports", ())
        for rule in cloud.firewall.rules.values()
        for allowed in rule.get("allows", ())
    )
    entries = {f"{g.project}/{g.zone}/{g.name}": vm.command("")[:-1] for g, vm in cloud.fleet.running()}
    (tools / "vms.json").write_text(json.dumps(entries if admits_iap else {}))
    texts = {
        "gcloud": _GCLOUD.format(python=sys.executable, table=str(tools / "vms.json")),
        "pulumi": _PULUMI.format(path=shlex.quote(os.environ["PATH"]), hpcstack=HPCSTACK),
    }
    for name, text in texts.items():
        (tools / name).write_text(text)
        (tools / name).chmod(0o755)
    with chdir(root), mock.patch.object(drain, "POLL_SECONDS", 1):
        environment = {"PATH": f"{tools}:{os.environ['PATH']}"}
        words = [*args, "--stack", "dev", "--format", "json"]
        done = CliRunner().invoke(main, words, env=environment, catch_exceptions=False)
    assert expect in (None, done.exit_code), done.output
    return json.loads(done.stdout)
