import json
import subprocess
from pathlib import Path

import pytest

from components.agent.gpu import spark, workers
from components.agent.gpu.config import Spark
from components.agent.gpu.workers import Worker
from components.agent.host.errors import AgentError

MASTER = Spark("unused", "a" * 64, 7077, "10.0.0.2", "10.0.0.2")
SLAVE = MASTER._replace(address="10.0.0.3")


def configure(machine, config, gpus=1):
    """The services that were stopped or restarted."""
    machine.write(f"/opt/hpcstack/spark-releases/{config.sha256[:16]}/bin/spark-class")
    machine.commands.clear()
    spark.install(machine.host, config)
    spark.configure(machine.host, config, Path("/java"), "python3", gpus)
    return [
        line.split()[2]
        for line in machine.commands
        if line.startswith(("systemctl stop", "systemctl restart"))
    ]


def defaults(machine):
    lines = machine.host.path(f"{spark.CONF}/spark-defaults.conf").read_text().splitlines()
    return dict(line.split() for line in lines if not line.startswith("#"))


def test_only_a_change_restarts_a_service(machine):
    configure(machine, MASTER)
    assert configure(machine, MASTER) == []
    assert configure(machine, MASTER, gpus=2) == [spark.WORKER]
    assert configure(machine, MASTER._replace(sha256="b" * 64), gpus=2) == [spark.MASTER, spark.WORKER]
    assert [path.name for path in machine.host.path("/opt/hpcstack/spark-releases").iterdir()] == ["b" * 16]


def test_a_slave_follows_a_new_master_and_keeps_the_users_defaults(machine):
    configure(machine, SLAVE)
    with machine.host.path(f"{spark.HOME}/conf/spark-defaults.conf").open("a") as file:
        file.write("spark.task.resource.gpu.amount 0.25\n")
    assert configure(machine, SLAVE._replace(master="10.0.0.9", sha256="b" * 64)) == [spark.WORKER]
    assert machine.commands[-1] == f"systemctl start {spark.WORKER}"
    assert defaults(machine)["spark.master"] == "spark://10.0.0.9:7077"
    assert defaults(machine)["spark.task.resource.gpu.amount"] == "0.25"


def test_the_discovery_script_lists_every_gpu(machine):
    configure(machine, SLAVE, gpus=3)
    machine.write("/bin/nvidia-smi", "#!/bin/sh\nseq 0 2\n")
    machine.host.path("/bin/nvidia-smi").chmod(0o755)
    path = f"{machine.host.path('/bin')}:/usr/bin:/bin"
    found = subprocess.check_output(machine.host.path(f"{spark.CONF}/find-gpus"), env={"PATH": path})
    assert json.loads(found) == {"name": "gpu", "addresses": ["0", "1", "2"]}


def test_a_vm_without_gpus_declares_none(machine):
    configure(machine, SLAVE, gpus=0)
    assert "gpu" not in machine.host.path(f"{spark.CONF}/{spark.WORKER}.conf").read_text()
    assert set(defaults(machine)) == {"spark.master", "spark.master.rest.enabled"}


def test_switching_off_removes_only_our_own(machine):
    machine.write("/usr/local/bin/pyspark", "the image's")
    spark.switch_off(machine.host)
    assert (machine.commands, machine.host.path("/usr/local/bin/pyspark").exists()) == ([], True)
    configure(machine, MASTER)
    spark.switch_off(machine.host)
    assert f"systemctl stop {spark.MASTER}" in machine.commands
    assert list(machine.host.path("/usr/local/bin").iterdir()) == []


@pytest.mark.parametrize(
    ("own", "slave_gpus", "action", "gpus"),
    [
        (None, [], "start", None),
        ("idle", [], "start", "1"),
        ("idle", [4, 2], "stop", "2"),
        ("busy", [2], None, "2"),
        ("idle", [0], "stop", None),
    ],
)
def test_the_master_works_only_alone_and_asks_for_the_gpus_that_exist(machine, own, slave_gpus, action, gpus):
    listed = [Worker(f"10.0.1.{index}", count, False) for index, count in enumerate(slave_gpus)]
    listed += [Worker(MASTER.address, 1, own == "busy")] if own else []
    workers.balance(machine.host, MASTER, listed)
    actions = [line.split()[1] for line in machine.commands if "is-active" not in line]
    assert actions == ([action] if action else [])
    assert defaults(machine).get("spark.executor.resource.gpu.amount") == gpus


def test_a_slave_has_joined_only_when_its_own_worker_is_alive(machine, server):
    def check(state):
        listed = [(MASTER.address, "ALIVE"), (SLAVE.address, state)]
        page = {"workers": [{"host": h, "state": s, "coresused": 0, "resources": {}} for h, s in listed]}
        server.replies.append((200, json.dumps(page).encode()))
        workers.check_joined(machine.host, SLAVE, workers.alive("127.0.0.1", server.server_port))

    check("ALIVE")
    with pytest.raises(AgentError, match="does not list this VM's worker"):
        check("DEAD")
