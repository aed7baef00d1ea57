"""The way to a VM, with a gcloud that only records what it is given. The cluster tests run the program."""

import json
import subprocess
import sys

import pytest

from infra.deployed.model import Cluster, Vm
from infra.operate import remote
from infra.operate.errors import CannotOperate

PRIMARY, BACKUP = (
    Vm("ctl", "p", "us-central1-a", name, "controller", "lab", True, False) for name in ("first", "second")
)
PAIR = Cluster("ctl", "lab", [PRIMARY, BACKUP], [], [], [])


@pytest.fixture
def gcloud(tmp_path, monkeypatch):
    """Takes a line of shell for each VM's name."""

    def install(**answers):
        cases = "".join(f"{name}) {script};;\n" for name, script in answers.items())
        record = f'echo "$@" >>{tmp_path}/calls; /bin/cat >{tmp_path}/stdin'
        (tmp_path / "gcloud").write_text(f"#!/bin/sh\n{record}\ncase $3 in\n{cases}esac\n")
        (tmp_path / "gcloud").chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path))
    return install


def test_a_question_is_one_call_through_iap_with_the_program_on_standard_input(gcloud, tmp_path):
    gcloud(first="""echo Welcome; echo '"it failed"'""")
    assert remote.ask(PRIMARY, "boot_failure", node="a'; reboot") == "it failed"
    [call] = (tmp_path / "calls").read_text().splitlines()
    assert call.startswith("compute ssh first --zone=us-central1-a --project=p --tunnel-through-iap")
    assert "reboot" not in call
    assert (tmp_path / "stdin").read_text().endswith(""", 'boot_failure', {'node': "a'; reboot"})\n""")


@pytest.mark.parametrize(
    ("command", "answer"),
    [
        ("status", ""),
        ("status", "Your account has expired."),
        ("status", '{"nodes": []}'),
        ("checks", json.dumps([{"name": "x", "result": "fine", "detail": ""}])),
        ("next_job_id", "true"),
        ("drain", "null"),
    ],
)
def test_an_answer_of_another_shape_is_an_error_that_quotes_it(gcloud, command, answer):
    gcloud(first=f"echo '{answer}'")
    with pytest.raises(CannotOperate, match=f"first answered {command} with") as raised:
        remote.ask(PRIMARY, command)
    assert json.dumps(answer) in str(raised.value)


def test_the_backup_is_asked_when_the_primary_fails(gcloud):
    gcloud(first="exit 255", second="echo 7")
    assert remote.ask_controller(PAIR, "next_job_id") == 7


def test_when_both_fail_each_failure_is_named(gcloud):
    gcloud(first="exit 255", second="echo 'Permission denied.' >&2; exit 1")
    with pytest.raises(CannotOperate, match=r"^first: .* status 255\. second: Permission denied\.$"):
        remote.ask_controller(PAIR, "status")


def test_a_vm_that_hangs_is_given_up_on(gcloud):
    gcloud(first="exec /bin/sleep 30")
    with pytest.raises(CannotOperate, match=r"first did not answer in 0\.2 s"):
        remote.as_root(PRIMARY, "true", seconds=0.2)


@pytest.mark.usefixtures("gcloud")
def test_a_missing_gcloud_is_named():
    with pytest.raises(CannotOperate, match=r"gcloud, .* is not on PATH"):
        remote.ask(PRIMARY, "status")


def test_what_is_sent_imports_from_memory_and_writes_no_file(gcloud, tmp_path):
    gcloud(first="echo 1")
    remote.ask(PRIMARY, "next_job_id")
    # The command itself must not run on this machine.
    start = 'sys.exit(importlib.import_module("agent.admin.main").run(command, arguments))'
    program = (tmp_path / "stdin").read_text()
    assert start in program
    program = program.replace(start, 'print(*importlib.import_module("agent.admin.main")._COMMANDS)', 1)
    folder = tmp_path / "empty"
    folder.mkdir()
    done = subprocess.run(
        [sys.executable, "-ISB", "-"], input=program, cwd=folder, capture_output=True, text=True
    )
    assert (done.stderr, done.stdout.split()) == ("", list(remote._COMMANDS))
    assert list(folder.iterdir()) == []
