"""Upgrades under a running job: from release 0.1.0's own code, and to a release that is broken."""

import os
import shutil
import subprocess
from unittest import mock

import pytest

from components.agent.cloud.owner import OWNER_LABEL
from components.agent.slurm import paths
from components.deploy.readiness import NotReady
from tests.cluster.slurm import Slurm, nodeset, small
from tests.cluster.waiting import until
from tests.support.blueprints import setting
from tests.support.shared import ROOT

RELEASE = "a0ff4a7"


@pytest.fixture
def cloud(own_cloud):
    return own_cloud


@pytest.fixture
def released_code(tmp_path_factory):
    command = ["git", "-c", f"safe.directory={ROOT}", "-C", ROOT, "archive", RELEASE, "components", "infra"]
    archive = subprocess.run(command, capture_output=True)
    if archive.returncode:
        pytest.skip(f"needs the commit {RELEASE}: {archive.stderr.decode().strip()}")
    folder = tmp_path_factory.mktemp("released")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return str(folder)


@pytest.fixture
def broken_code(tmp_path_factory):
    """Today's code, but it misspells a key of cluster.json."""
    folder = tmp_path_factory.mktemp("broken")
    for package in ("components", "infra"):
        shutil.copytree(ROOT / package, folder / package, ignore=shutil.ignore_patterns(".venv", "*.pyc"))
    source = folder / "components/slurm/controller/bundle.py"
    source.write_text(source.read_text().replace('"state_disk":', '"state_disc":'))
    return str(folder)


def test_unmarked_nodes_finish_their_job_and_are_powered_down(released_code, cloud):
    document = small(nodes=nodeset(enable_placement=True), main=setting(exclusive=True))
    with mock.patch.dict(os.environ, PYTHONPATH=released_code):
        slurm = Slurm(cloud.deploy(document))
    job = slurm.start_held("-N2")
    assert OWNER_LABEL not in cloud.api.instances["lab-nodes-0"]["labels"]
    assert len(cloud.api.policies) == 1
    before = {name: vm["id"] for name, vm in cloud.api.instances.items()}

    slurm.deployment.up()
    slurm.sync()

    assert {name: vm["id"] for name, vm in cloud.api.instances.items()} == before
    assert slurm.run("srun -w lab-nodes-2 hostname") == "lab-nodes-2"
    [cleanup] = slurm.deployment.values("NodeCleanup")
    assert cloud.project.history[-1]["labels"][OWNER_LABEL] == cleanup["owner"]
    assert slurm.release(job) == "started on lab-nodes-0\nfinished"

    until(lambda: not cloud.nodes("lab"), "the nodes to go")
    until(lambda: slurm.sync() or not cloud.api.policies, "the unmarked placement policy to go")


def test_an_agent_that_cannot_read_a_bundle_keeps_the_old_one_and_says_so(broken_code, cloud):
    slurm = Slurm(cloud.deploy(small()))
    job = slurm.start_held("-N1")
    in_force = f"readlink {paths.CURRENT} {paths.APPLIED}"
    before = slurm.controller.run(in_force)

    with mock.patch.dict(os.environ, PYTHONPATH=broken_code):
        slurm.deployment.up(wait=False)
    with pytest.raises(NotReady, match=r"In cluster\.json, state_disk is missing"):
        slurm.deployment.wait()

    assert "This VM keeps what it runs now" in slurm.controller.logs()
    assert slurm.controller.run(in_force) == before
    assert slurm.run("srun -w lab-nodes-1 hostname") == "lab-nodes-1"
    slurm.deployment.up()
    assert slurm.release(job) == "started on lab-nodes-0\nfinished"
