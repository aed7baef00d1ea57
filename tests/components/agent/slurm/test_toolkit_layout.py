import itertools
from pathlib import Path

import pytest

from components.agent.slurm import paths, toolkit_layout
from tests.components.agent.host.doubles import Machine

DISK = {"munge.key": "public", "slurm.key": "public", "job_state": "queue", "mysql/ibdata1": "history"}
TAKEN_OVER = {"files/var/spool/slurm/job_state": "queue", "files/var/lib/mysql/ibdata1": "history"}


class PowerCut(Exception):
    pass


def contents(machine):
    root = machine.host.path(paths.STATE_DISK)
    return {str(path.relative_to(root)): path.read_text() for path in root.rglob("*") if path.is_file()}


@pytest.mark.parametrize("cut_at", range(4))
def test_a_takeover_that_is_cut_short_goes_on_and_keeps_no_old_key(tmp_path, monkeypatch, cut_at):
    machine, steps = Machine(tmp_path), itertools.count()
    for name, text in DISK.items():
        machine.put(f"{paths.STATE_DISK}/{name}", text)

    def cutting(change):
        def changed(*arguments):
            if next(steps) == cut_at:
                raise PowerCut
            return change(*arguments)

        return changed

    for method in ("rename", "unlink"):
        monkeypatch.setattr(Path, method, cutting(getattr(Path, method)))
    with pytest.raises(PowerCut):
        toolkit_layout.convert(machine.host)
    toolkit_layout.convert(machine.host)
    assert contents(machine) == TAKEN_OVER


def test_a_disk_that_has_the_agents_key_is_left_alone(tmp_path):
    machine = Machine(tmp_path)
    for name in ("auth.key", "munge.key"):
        machine.put(f"{paths.STATE_DISK}/{name}", name)
    toolkit_layout.convert(machine.host)
    assert contents(machine) == {"auth.key": "auth.key", "munge.key": "munge.key"}
