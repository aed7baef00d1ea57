"""Over the years: accounts, secrets, scarce machines, a failed node, a new template, a lost zone."""

import pytest

from tests.cluster.operator import operate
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
    return small(
        ["main", "gpu", "cheap", "broken"],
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
        spot=nodeset(enable_spot_vm=True, capacity_fallbacks=steps),
        cheap=partition("cheap", "spot"),
        bad=nodeset(startup_script="echo the licence server is gone; exit 3"),
        broken=partition("broken", "bad"),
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


def test_a_restore_in_another_zone_brings_back_the_queue_the_history_and_home(slurm, cloud):
    deployment = slurm.deployment
    assert operate(deployment, "drain", "main")["done"]
    slurm.run("echo kept >result")
    queued = slurm.submit("cat result", "-J queued")
    until(
        lambda: slurm.controller.attempt("grep -q queued /var/spool/slurm/job_state").returncode == 0,
        "a saved queue",
    )
    [taken] = operate(deployment, "backup")["backups"]
    assert [each["name"] for each in operate(deployment, "backup", "--list")["backups"]] == [taken["name"]]
    [disk] = deployment.values("compute/disk")
    cloud.api.vanish("lab-controller")
    cloud.api.remove(disk["selfLink"])
    assert "lab-controller does not exist." in operate(deployment, "status", expect=1)["problems"]

    operate(deployment, "restore", "ctl", "--zone", "us-central1-b", "--yes")
    deployment.follow_state(wait=True)

    assert cloud.guest("lab-controller").zone == "us-central1-b"
    assert "lab_job_table" in slurm.controller.run("grep 'INSERT INTO' /mnt/hpcstack-state/accounting.sql")
    assert slurm.accounted()["earlier"] == "COMPLETED"
    assert slurm.show("job", queued, "JobState") == "PENDING"
    operate(deployment, "drain", "main", "--undo")
    assert slurm.finish(queued) == "kept"
