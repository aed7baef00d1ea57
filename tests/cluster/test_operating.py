"""Over the years: accounts, secrets, scarce machines, a failed node, a new template, a lost zone."""

import re

import pytest

from components.agent.slurm import restored
from tests.cluster.operator import ask_controller, operate
from tests.cluster.slurm import Slurm, nodeset, partition, small
from tests.cluster.waiting import until
from tests.rules.pieces import gpus
from tests.support.blueprints import module, setting
from tests.support.script_modules import SCRIPT

SECRET = "projects/test-project/secrets/sssd"
RUNNER = {
    "type": "data",
    "destination": "/etc/a.conf",
    "secret": SECRET,
    "owner": "alice:alice",
    "mode": "0640",
}
ACCOUNTS = "sacctmgr -nP list assoc format=account,user,grptres,grpsubmit,maxwall,share,qos"


def lab(later=False):
    physics = {
        "parent": "science",
        "max_gpus": 2 if later else 1,
        "qos": ["normal", "gpu"],
        "users": ["alice"],
    }
    chemistry = {"users": ["bob"]} if later else {"users": ["bob", "carol"], "max_cpus": 8, "qos": ["gpu"]}
    accounts = {
        "physics": physics,
        "science": {"fairshare": 5, "max_wall_time": "2-00:00:00"},
        "chemistry": chemistry,
    }
    if later:
        physics["users"].append("carol")
    steps = [{"zones": ["us-central1-b"]}, {"enable_spot_vm": False, "zones": ["us-central1-c"]}]
    size = 6 if later else 4
    return small(
        ["main", "gpu", "cheap", "broken", "any"],
        secrets=module(SCRIPT, runners=[RUNNER]),
        nodes=nodeset(node_count_static=1, node_count_dynamic_max=0, disk_size_gb=60 if later else 50),
        main=partition("main", "nodes", is_default=True, suspend_timeout=5),
        t4=nodeset(
            machine_type="n1-standard-4",
            guest_accelerator=gpus("nvidia-tesla-t4", 2),
            node_count_static=1,
            node_count_dynamic_max=0,
        ),
        gpu=partition("gpu", "t4", partition_conf={"QOS": "gpu"}),
        spot=nodeset(enable_spot_vm=True, capacity_fallbacks=steps, node_count_dynamic_max=size),
        cheap=partition("cheap", "spot"),
        bad=nodeset(startup_script="echo the licence server is gone; exit 3", node_count_dynamic_max=size),
        broken=partition("broken", "bad"),
        any=partition("any", "nodes", "spot", suspend_timeout=5),
        ctl=setting(
            slurm_accounts=accounts,
            slurm_qos={"gpu": {"priority": 10, "max_jobs": 5}},
            login_startup_script="$(secrets.startup_script)",
        ),
    )


@pytest.fixture(scope="module")
def slurm(cloud):
    cloud.secrets[f"{SECRET}/versions/latest"] = b"bind = s3cret\n"
    return Slurm(cloud.deploy(lab()))


def test_a_secret_reaches_its_file_and_neither_metadata_nor_the_state(slurm):
    assert (
        slurm.login.run("stat -c '%U %G %a' /etc/a.conf; cat /etc/a.conf") == "alice alice 640\nbind = s3cret"
    )
    assert "s3cret" not in slurm.deployment.exported + slurm.cloud.logs()


def test_with_spot_out_of_stock_a_job_runs_on_demand(slurm, cloud):
    cloud.api.out_of_stock = lambda properties: properties["scheduling"]["provisioningModel"] == "SPOT"
    assert slurm.run("srun -p cheap hostname") == "lab-spot-0"
    made = cloud.api.instances["lab-spot-0"]
    assert (made["scheduling"]["provisioningModel"], made["zone"][-13:]) == ("STANDARD", "us-central1-c")
    asked = [c.path.split("/")[3][-1] for c in cloud.api.calls if "lab-spot-0" in str(c.body)]
    assert asked == ["a", "b", "c"]


def test_status_names_a_node_that_failed_its_script_and_logs_says_why_once_it_is_gone(slurm, cloud):
    slurm.wait_idle("lab-nodes-0")
    slurm.wait_idle("lab-t4-0")
    well = operate(slurm.deployment, "status")
    assert [vm["readiness"] for vm in well["vms"]] == ["ready", "ready"]
    assert well["cost_hourly"] > 1

    slurm.controller.run("scontrol update nodename=lab-bad-0 state=power_up")
    until(lambda: "lab-bad-0" in slurm.reasons(), "the node to fail")
    [problem] = operate(slurm.deployment, "status", expect=1)["problems"]
    assert problem.startswith("lab-bad-0: down")
    assert "start-up script" in problem

    cloud.api.vanish("lab-bad-0")
    [log] = operate(slurm.deployment, "logs", "lab-bad-0")["logs"]
    assert "the licence server is gone" in log["text"]
    assert "Ready." in operate(slurm.deployment, "logs", "lab-controller")["logs"][-1]["text"]


def test_status_names_each_fault_of_the_controller_and_the_login_node(slurm):
    before = set(operate(slurm.deployment, "status", expect=None)["problems"])
    room = "$(df --output=avail -B1 /home | tail -n 1)"
    slurm.controller.run(
        f"fallocate -l $(({room} - 10000000)) /home/big; systemctl stop slurmdbd mariadb nfs-server; "
        "scontrol update partition=gpu state=inactive"
    )
    slurm.login.run("umount /opt/apps")

    problems = set(operate(slurm.deployment, "status", expect=1)["problems"]) - before

    slurm.controller.run(
        "rm /home/big; systemctl start nfs-server mariadb slurmdbd; scontrol update partition=gpu state=up"
    )
    slurm.login.run("mount /opt/apps")
    until(lambda: slurm.controller.attempt("sacctmgr list cluster").returncode == 0, "slurmdbd")
    assert {re.sub(r"9\d%", "nearly", each) for each in problems if not each.startswith("lab-bad-0")} == {
        "lab: The service slurmdbd is not running.",
        "lab: The accounting database, MariaDB, is not running.",
        "lab: The state disk is nearly full.",
        "lab: The NFS server, which exports /home, /opt/apps, is not running.",
        "lab: The partition gpu is set to INACTIVE, so it takes no jobs.",
        "lab-login-001: /opt/apps is not mounted.",
    }


@pytest.fixture(scope="module")
def drained(slurm):
    """Drains a nodeset and a partition that the next `up` grows, and returns the jobs that wait for them."""
    operate(slurm.deployment, "drain", "spot")
    operate(slurm.deployment, "drain", "broken")
    return [slurm.submit("true", f"-p {name}") for name in ("cheap", "broken")]


@pytest.mark.usefixtures("drained")
def test_a_job_over_the_gpu_limit_runs_once_the_blueprint_raises_it(slurm):
    slurm.controller.run("sacctmgr -i add account guests; sacctmgr -i add user dave account=guests")
    slurm.controller.run("sacctmgr -i modify account physics set GrpTRES=cpu=99")
    assert "chemistry||cpu=8|||1|gpu" in slurm.controller.run(ACCOUNTS).splitlines()
    job = slurm.submit("hostname", "-p gpu --gres=gpu:2 -J earlier")
    until(lambda: slurm.show("job", job, "Reason") == "AssocGrpGRES", "the job to wait for its limit")

    slurm.deployment.up(lab(later=True))

    assert slurm.finish(job) == "lab-t4-0"
    assert "gres/gpu=2" in slurm.run(f"sacct -nPX -j {job} -o AllocTRES")
    assert set(slurm.controller.run(ACCOUNTS).splitlines()) >= {
        "science||||2-00:00:00|5|normal",
        "physics||cpu=99,gres/gpu=2||2-00:00:00|1|gpu,normal",
        "chemistry|||||1|normal",
        "chemistry|carol||0||1|normal",
        "guests|dave||||1|normal",
    }
    assert slurm.controller.run("sacctmgr -nP list user carol format=defaultaccount") == "physics"


def test_what_was_drained_stays_drained_when_it_has_grown(slurm, drained):
    for name, nodes in (("nodeset-spot", "lab-spot-[0-5]"), ("partition-broken", "lab-bad-[0-5]")):
        assert slurm.show("reservation", f"hpcstack-drain-{name}", "Nodes") == nodes
    for job in drained:
        assert (slurm.show("job", job, "JobState"), slurm.show("job", job, "Restarts")) == ("PENDING", "0")
    slurm.run(f"scancel {' '.join(drained)}")


def test_drains_that_overlap_say_what_they_block_and_what_still_holds(slurm):
    def drain(*words):
        return operate(slurm.deployment, "drain", *words)

    wide = drain("any")
    assert (wide["also_blocked"], wide["partly_blocked"]) == (["cheap", "main"], [])
    assert drain("lab-nodes-0")["partly_blocked"] == ["any"]
    assert sorted(drain("any", "--undo")["still_held"], key=str) == [
        {"nodes": "lab-nodes-0", "cause": "the drain of node lab-nodes-0"},
        {"nodes": "lab-spot-[0-5]", "cause": "the drain of nodeset spot"},
    ]
    for target in ("lab-nodes-0", "spot"):
        assert drain(target, "--undo")["still_held"] == []


def test_before_a_drain_starts_only_jobs_that_end_in_time_do(slurm):
    planned = operate(slurm.deployment, "drain", "ctl", "--start", "+2h")
    status = ask_controller(slurm.deployment, "status")
    assert status["scheduled_drains"] == {"cluster:lab": planned["starts"]}
    assert status["draining"] == ["partition:broken"]

    assert slurm.login.attempt("srun --immediate --time=121 true", "alice").returncode
    assert slurm.run("srun --time=115 hostname") == "lab-nodes-0"
    operate(slurm.deployment, "drain", "lab", "--undo")


def test_drain_rolls_a_nodeset_while_a_job_runs(slurm, cloud):
    job, old = slurm.start_held(), cloud.api.instances["lab-nodes-0"]["id"]
    status = operate(slurm.deployment, "status", expect=None)
    assert status["clusters"]["lab"]["old_template"] == ["lab-nodes-0"]
    assert status["clusters"]["lab"]["jobs"] == {"running": 1}

    progress = operate(slurm.deployment, "drain", "nodes", "--roll", "--no-wait")
    assert (progress["done"], progress["waiting_for"]) == (False, "lab-nodes-0")
    operate(slurm.deployment, "drain", "nodes", "--undo")
    assert "DRAIN" not in slurm.node_state("lab-nodes-0")
    operate(slurm.deployment, "drain", "nodes", "--roll", "--no-wait")
    assert slurm.release(job) == "started on lab-nodes-0\nfinished"
    assert operate(slurm.deployment, "drain", "nodes", "--roll")["done"]

    assert slurm.run("srun hostname") == "lab-nodes-0"
    assert cloud.api.instances["lab-nodes-0"]["id"] != old


@pytest.fixture(scope="module")
def jobs(slurm, cloud):
    """Takes a backup under jobs, loses the controller's zone, and restores. Returns the jobs' ids by name."""
    deployment = slurm.deployment
    jobs = {"running": slurm.start_held(), "once": slurm.start_held("-p gpu --no-requeue")}
    operate(deployment, "drain", "main", "--no-wait")
    slurm.run("echo kept >result")
    jobs["array"] = slurm.submit("true", "--array=1-5:2")
    slurm.controller.run(f"scontrol hold {jobs['array']}_3")
    jobs["queued"] = slurm.submit("cat result", "-J queued")
    saved = "grep -q queued /var/spool/slurm/job_state"
    until(lambda: slurm.controller.attempt(saved).returncode == 0, "a saved queue")
    [taken] = operate(deployment, "backup")["backups"]
    assert [each["name"] for each in operate(deployment, "backup", "--list")["backups"]] == [taken["name"]]

    # The backup knows of neither: that one job has finished, and that another runs.
    slurm.release(jobs["running"])
    slurm.release(jobs["once"])
    jobs["lost"] = slurm.start_held("-p gpu")
    [disk] = deployment.values("compute/disk")
    cloud.api.vanish("lab-controller")
    cloud.api.remove(disk["selfLink"])
    assert "lab-controller does not exist." in operate(deployment, "status", expect=1)["problems"]

    operate(deployment, "restore", "ctl", "--zone", "us-central1-b", "--yes")
    deployment.follow_state(wait=True)
    return jobs


def test_after_a_restore_no_job_id_is_used_twice_and_the_backups_jobs_are_held(slurm, jobs):
    new = slurm.submit("hostname", "-p gpu")
    assert int(new) > int(jobs["queued"]) + 1_000_000
    assert slurm.finish(new) == "lab-t4-0"
    assert "lab-t4-0" not in slurm.reasons()

    queue = "squeue --noheader --array --format='%i|%T|%r'"
    until(lambda: "COMPLETING" not in slurm.run(queue), "the running jobs to be requeued")
    assert set(slurm.run(queue).splitlines()) == {
        f"{jobs['running']}|PENDING|job requeued in held state",
        f"{jobs['queued']}|PENDING|JobHeldUser",
        f"{jobs['array']}_1|PENDING|JobHeldUser",
        f"{jobs['array']}_3|PENDING|JobHeldAdmin",
        f"{jobs['array']}_5|PENDING|JobHeldUser",
    }
    assert slurm.show("job", jobs["once"], "JobState") == "CANCELLED"
    assert restored.COMMENT in slurm.run(f"scontrol show job {jobs['queued']}")


def test_a_restore_in_another_zone_brings_back_the_queue_the_history_and_home(slurm, cloud, jobs):
    assert cloud.guest("lab-controller").zone == "us-central1-b"
    assert "lab_job_table" in slurm.controller.run("grep 'INSERT INTO' /mnt/hpcstack-state/accounting.sql")
    assert slurm.accounted()["earlier"] == "COMPLETED"
    slurm.run(f"scontrol release {jobs['queued']},{jobs['running']}")

    # A later boot holds nothing again.
    slurm.controller.run("google_metadata_script_runner startup")
    assert ask_controller(slurm.deployment, "next_job_id") < 2_000_000
    operate(slurm.deployment, "drain", "main", "--undo")
    assert slurm.finish(jobs["queued"]) == "kept"
    assert slurm.show("job", jobs["running"], "Priority") != "0"


def test_with_slurmctld_down_the_controller_still_answers(slurm):
    next_id = ask_controller(slurm.deployment, "next_job_id")
    slurm.controller.run("systemctl stop slurmctld")

    status = ask_controller(slurm.deployment, "status")

    failed = [check["detail"] for check in status["checks"] if check["result"] == "failed"]
    assert (failed, status["nodes"]) == (["slurmctld on lab-controller does not answer."], [])
    assert ask_controller(slurm.deployment, "next_job_id") == next_id
