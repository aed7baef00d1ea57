"""The order and the arithmetic of the first start after a restore. The cluster tests have the real Slurm."""

import re
from types import SimpleNamespace

import pytest

from components.agent.host import files
from components.agent.host.commands import Result
from components.agent.host.errors import AgentError
from components.agent.host.system import Host
from components.agent.slurm import paused, restored
from components.agent.slurm.scontrol import JobIds

LIMIT = 67_043_328
CLUSTER = {"controllers": [{"name": "lab-controller"}]}


class PowerCut(Exception):
    pass


class Controller:
    """A VM whose slurmctld has an empty queue, and saves its next job id only when it is stopped."""

    def __init__(self, root, restore):
        self.saved, self.running, self.commands_left = 40, None, None
        self.etc, self.host = root / "etc", Host(root, self._run)
        self.metadata = SimpleNamespace(attribute=lambda _: restore, required=lambda _: restore)
        self.release = SimpleNamespace(cluster=CLUSTER, read=lambda _: b"ClusterName=lab\n")

    def boot(self):
        self.running = None
        if restored.is_pending(self.host, CLUSTER, self.metadata):
            restored.settle(self)

    def await_answer(self, *_):
        assert self.running

    def _run(self, *command, **_):
        if self.commands_left == 0:
            self.commands_left = None
            raise PowerCut
        if self.commands_left:
            self.commands_left -= 1
        match command[:2]:
            case "systemctl", "start":
                first = re.findall(r"FirstJobId=(\d+)", (self.etc / "slurm.conf").read_text())
                self.running = max([self.saved, *map(int, first)])
            case "systemctl", "stop":
                self.saved, self.running = self.running, None
            case "systemctl", question:
                return Result(0 if question == "is-active" and self.running else 1)
            case "scontrol", "show":
                return Result(0, f"FirstJobId = 1\nMaxJobId = {LIMIT}\nNEXT_JOB_ID = {self.running}\n")
        return Result(0)


@pytest.fixture(autouse=True)
def _no_slurm_user(monkeypatch):
    monkeypatch.setattr(files, "_restrict", lambda *_: None)


@pytest.mark.parametrize("cut_at", range(20))
def test_job_ids_move_on_once_wherever_the_power_is_cut(tmp_path, cut_at):
    controller = Controller(tmp_path, "0123abcd 1")
    controller.commands_left = cut_at
    with pytest.raises(PowerCut):
        controller.boot()
    controller.boot()
    assert controller.saved == 1_000_040
    assert not restored.is_pending(controller.host, CLUSTER, controller.metadata)


def test_a_disk_that_was_restored_before_goes_through_the_next_restore_too(tmp_path):
    Controller(tmp_path, "0123abcd 1").boot()
    again = Controller(tmp_path, "0123abcd 5000000")
    again.boot()
    assert again.saved == 5_000_000


@pytest.mark.parametrize("value", ["0123abcd", "0123abcd 0", "key 5"])
def test_metadata_that_cannot_be_read_stops_the_boot(tmp_path, value):
    with pytest.raises(AgentError, match="should be a key and a job id"):
        Controller(tmp_path, value).boot()


@pytest.mark.parametrize(
    ("saved", "at_least", "expected"),
    [
        (JobIds(1, 40, LIMIT), 41, 1_000_040),
        (JobIds(1, 40, LIMIT), 3_000_000, 3_000_000),
        (JobIds(1, LIMIT - 1_000_000, LIMIT), 1, 1),
        (JobIds(500, LIMIT - 10, LIMIT), 1, 1_000_490),
        (JobIds(1, 40, 1_000_001), 1, 500_040),
        (JobIds(1, 40, 1_000_001), 1_000_045, 500_040),
    ],
)
def test_the_next_job_id_is_far_ahead_and_below_max_job_id(saved, at_least, expected):
    assert restored.next_job_id(saved, at_least) == expected


def test_a_paused_configuration_overrides_the_users_own_and_keeps_the_rest():
    own = (
        b"schedulerparameters=bf_continue,defer_batch,bf_interval=5\nFirstJobId=7\nPartitionName=a State=UP\n"
    )
    assert paused.conf(own, FirstJobId=9).decode().split() == [
        "PartitionName=a",
        "State=UP",
        "SchedulerParameters=defer,sched_interval=-1,bf_interval=-1,bf_continue",
        "FirstJobId=9",
    ]
