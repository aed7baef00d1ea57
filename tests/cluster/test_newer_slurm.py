"""The short suite on the Slurm that comes after the public images'."""

from tests.cluster.slurm import Slurm, nodeset, small
from tests.cluster.test_slurm_conf import complaints
from tests.cluster.waiting import until
from tests.support.blueprints import setting

IMAGE = {"instance_image": {"project": "schedmd-slurm-public", "family": "slurm-gcp-6-13-hpc-rocky-linux-9"}}


def lab(nodes):
    return small(
        nodes=nodeset(node_count_dynamic_max=nodes, **IMAGE),
        main=setting(exclusive=True),
        login=setting(**IMAGE),
        ctl=setting(**IMAGE),
    )


def test_a_job_lives_through_a_change_is_accounted_and_its_nodes_go(own_cloud):
    slurm = Slurm(own_cloud.deploy(lab(2)))
    assert slurm.run("sinfo --version").split()[1] >= "26.05"
    job = slurm.start_held("-N2 -J held")

    slurm.deployment.up(lab(3))

    assert slurm.run("srun -w lab-nodes-2 hostname") == "lab-nodes-2"
    assert slurm.release(job) == "started on lab-nodes-0\nfinished"
    until(lambda: slurm.accounted().get("held") == "COMPLETED", "sacct to show the job")
    until(lambda: not own_cloud.nodes("lab"), "the nodes to go")
    assert complaints(slurm) == []
