"""The founding blueprint, unchanged, from `up` to `destroy`."""

import pytest

from tests.cluster.slurm import HELD, Slurm
from tests.cluster.waiting import until
from tests.support.shared import FOUNDING, needs_shared

pytestmark = needs_shared


@pytest.fixture(scope="module")
def slurm(cloud):
    return Slurm(cloud.deploy(FOUNDING, "--vars", "project_id=demo-project"))


def test_login_node_lists_seven_partitions(slurm):
    assert slurm.partitions() == ["a208", "a216", "c2", "c2d", "c3", "h3", "n2"]


def test_placed_job_gets_two_vms_in_one_policy_and_they_go(slurm, cloud):
    before = len(cloud.project.history)
    names = sorted(slurm.run("srun --job-name=placed -p c2 -N2 hostname").split())

    assert names == ["hpc01-c2nodeset-0", "hpc01-c2nodeset-1"]
    made = cloud.project.history[before:]
    assert sorted(instance["name"] for instance in made) == names
    [[policy]] = {tuple(instance["resourcePolicies"]) for instance in made}
    assert "/regions/us-central1/resourcePolicies/" in policy
    until(lambda: not cloud.nodes("hpc01"), "the VMs to go")
    until(lambda: not cloud.api.policies, "the placement policy to go")


def test_gpu_job_sees_its_gpus(slurm):
    script = "echo $CUDA_VISIBLE_DEVICES; srun --gpus=2 printenv CUDA_VISIBLE_DEVICES; nvidia-smi -L"
    of_job, of_step, *listed = slurm.finish(slurm.submit(script, "-J gpu -p a208 -N1 --gpus=8")).splitlines()
    assert (of_job, len(of_step.split(",")), len(listed)) == ("0,1,2,3,4,5,6,7", 2, 8)


def test_nodes_share_the_file_systems(slurm):
    slurm.controller.run("mountpoint /scratch && grep ' /scratch lustre ' /etc/fstab")
    for folder in ("/projects", "/scratch", "/opt/apps"):
        slurm.controller.run(f"echo {folder} >{folder}/note")
    job = slurm.submit("cat /projects/note /scratch/note /opt/apps/note", "-J mounts")
    assert slurm.finish(job).split() == ["/projects", "/scratch", "/opt/apps"]


def test_accounting_has_the_jobs(slurm):
    expected = dict.fromkeys(["placed", "gpu", "mounts"], "COMPLETED")
    until(lambda: slurm.accounted() == expected, f"sacct to show {expected}")


def test_destroy_finishes_under_a_placed_job(slurm, cloud):
    slurm.submit(HELD, "-p c2d -N2")
    until(lambda: cloud.api.policies and "hpc01-c2dnodeset-1" in cloud.nodes("hpc01"), "the job's VMs")

    slurm.deployment.destroy()

    assert (cloud.api.instances, cloud.api.policies) == ({}, {})
