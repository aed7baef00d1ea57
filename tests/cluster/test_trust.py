"""Who can get the auth key, and who can change what the controller runs."""

import base64
import hashlib
import json

import pytest

from components.agent.slurm.client import PORTS
from tests.cluster.fleet import Guest
from tests.cluster.slurm import Slurm, nodeset, small
from tests.cluster.waiting import until
from tests.support.blueprints import ACCOUNT, module, setting

KEY = "/etc/munge/munge.key"
EMPTY_REPLY, RESET = 52, 56  # curl's exit statuses for a connection that was made, then dropped


def lab(word):
    return small(
        account=module(ACCOUNT, name="nodes", project_roles=["logging.logWriter"]),
        nodes=nodeset(node_count_static=1) | {"use": ["net", "account"]},
        ctl=setting(controller_startup_script=f"#!/bin/sh\necho {word} >>/var/tmp/ran\n"),
    )


@pytest.fixture(scope="module")
def slurm(cloud):
    slurm = Slurm(cloud.deploy(lab("first")))
    slurm.wait_idle("lab-nodes-0")
    return slurm


@pytest.fixture(scope="module")
def key(slurm):
    return base64.b64decode(slurm.controller.run(f"base64 {KEY}"))


def ask_for_key(slurm, vm, user, options=""):
    url = f"http://{slurm.controller.address}:{PORTS[0]}/key"
    return vm.attempt(f"set -o pipefail; curl -sf --max-time 60 {options} {url} | base64", user)


def test_key_is_in_no_state_metadata_object_or_log(slurm, cloud, key):
    assert slurm.run("srun hostname") == "lab-nodes-0"
    guests = [[guest.metadata, guest.attributes] for guest, _ in cloud.fleet.running()]
    places = {
        "state": slurm.deployment.exported.encode(),
        "metadata": json.dumps(guests).encode(),
        "API requests": repr(cloud.api.calls).encode(),
        "logs": cloud.logs().encode(),
        **cloud.storage.objects,
    }
    for vm in cloud.vms.values():
        files = [file for file in (vm.folder / "disk/var/log").rglob("*") if file.is_file()]
        places |= {file: file.read_bytes() for file in files if not file.is_symlink()}
    start = key[:24]
    forms = [start, base64.b64encode(start), start.hex().encode(), repr(start)[2:-1].encode()]

    assert b"Step: install the auth key" in places["logs"]
    assert [place for place, content in places.items() if any(form in content for form in forms)] == []


def test_only_root_on_a_node_gets_the_key(slurm, cloud, key):
    node = cloud.vm("lab-nodes-0")
    assert base64.b64decode(ask_for_key(slurm, node, "root", "--local-port 600-700").stdout) == key

    refused = ask_for_key(slurm, node, "alice")

    assert (refused.returncode in (EMPTY_REPLY, RESET), refused.stdout) == (True, "")
    assert ask_for_key(slurm, node, "alice", "--local-port 600-700").returncode != 0
    digest = hashlib.sha256(key).hexdigest()
    for vm in (node, slurm.login, slurm.controller):
        copies = f"find /etc /opt /var /mnt /run /usr/local -type f -size {len(key)}c -exec sha256sum {{}} +"
        assert digest in vm.attempt(copies).stdout
        assert digest not in vm.attempt(copies, "alice").stdout


def test_root_outside_the_subnets_gets_neither_key_nor_home(slurm, cloud):
    cloud.fleet.power_on(Guest("1", "stranger", "test-project", "us-central1-a", "10.99.0.2", {}))
    stranger = cloud.vm("stranger")

    refused = ask_for_key(slurm, stranger, "root", "--local-port 600-700")

    assert (refused.returncode in (EMPTY_REPLY, RESET), refused.stdout) == (True, "")
    assert "access denied" in stranger.attempt(f"mount -t nfs {slurm.controller.address}:/home /mnt").stderr


def test_a_nodes_account_cannot_read_the_bucket(slurm, cloud):
    [bucket] = slurm.deployment.values("storage/bucket")
    read = f"""
        tokens=http://metadata.google.internal/computeMetadata/v1/instance/service-accounts/default/token
        token=$(curl -s -H 'Metadata-Flavor: Google' $tokens | cut -d'"' -f4)
        curl -s -o /dev/null -w '%{{http_code}}' -H "Authorization: Bearer $token" \\
            'https://storage.googleapis.com/storage/v1/b/{bucket["name"]}/o/lab-files%2Fcluster.json?alt=media'
    """
    assert (slurm.controller.run(read), cloud.vm("lab-nodes-0").run(read, "alice")) == ("200", "403")


def test_changed_bucket_object_is_not_run(slurm, cloud):
    class Changed(dict):
        def __getitem__(self, place):
            return super().__getitem__(place).replace(b"echo second", b"echo changed")

    objects = cloud.storage.objects = Changed(cloud.storage.objects)
    slurm.deployment.up(lab("second"), wait=False)

    refusal = "scripts/controller does not match the digest"
    until(lambda: refusal in slurm.controller.logs(), "the controller to refuse the object")
    assert slurm.controller.run("cat /var/tmp/ran") == "first"
    assert slurm.run("srun hostname") == "lab-nodes-0"

    cloud.storage.objects = dict(objects.items())
    slurm.deployment.wait()
    assert slurm.controller.run("cat /var/tmp/ran") == "first\nsecond"
