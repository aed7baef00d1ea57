import fcntl
import logging

import pytest

from components.agent.host import files, scripts
from components.agent.host.errors import retry
from components.agent.host.scripts import ScriptFailed
from components.agent.host.system import Host
from components.agent.slurm import hooks


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("HERE", str(tmp_path))

    def run(text, timeout=0):
        files.write(tmp_path / "script", text, 0o700)
        scripts.run_once(Host(tmp_path), "scripts/login", tmp_path / "script", timeout)

    return run


def test_a_script_runs_once_per_content_with_or_without_a_shebang(run, tmp_path):
    for text in ("[[ 1 ]] && echo a >> $HERE/ran", "#!/bin/sh\necho b >> $HERE/ran"):
        run(text)
        run(text)
    assert (tmp_path / "ran").read_text() == "a\nb\n"


def test_a_failed_script_is_named_quoted_and_run_again(run, caplog):
    caplog.set_level(logging.INFO)
    for _ in range(2):
        with pytest.raises(ScriptFailed, match="scripts/login ended with status 7"):
            run("printf 'no luck \\377'; exit 7")
    assert caplog.text.count("| no luck") == 2


def test_a_missing_interpreter_names_the_script(run):
    with pytest.raises(ScriptFailed, match="scripts/login could not start"):
        run("#!/no/such/shell\n")


def test_a_timeout_kills_the_scripts_children_too(run, tmp_path):
    with pytest.raises(ScriptFailed, match="scripts/login did not finish within 2 s"):
        run("exec 9> $HERE/lock; flock 9; trap '' TERM; sleep 120 & echo started >&9; wait", timeout=2)
    with (tmp_path / "lock").open() as lock:
        # The lock is free only once the child is gone.
        retry(lambda: fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB), 20, pause=0.05)
        assert lock.read() == "started\n"


@pytest.mark.parametrize(("kind", "code", "said"), [("task-prolog", 5, "1\n2\n"), ("epilog", 1, "1\n2\n3\n")])
def test_hooks_run_in_name_order_and_only_prologs_stop_at_a_failure(tmp_path, capfd, kind, code, said):
    for name, text in {"c": "echo 3", "a": "#!/bin/sh\necho 1", "b": "echo 2; exit 5"}.items():
        files.write(tmp_path / "hooks" / kind / name, text, 0o700)
    assert hooks.run(kind, tmp_path) == code
    assert capfd.readouterr() == (said, f"hpcstack: the {kind} b ended with status 5\n")
