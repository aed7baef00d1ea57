"""The state lists resources that do not depend on each other in any order."""

import gzip
import hashlib
import json

import pytest

from infra.deployed.loader import load
from infra.operate.restore.edits import Plan
from infra.operate.restore.transaction import Transaction
from tests.upgrade.record import RELEASES


@pytest.mark.parametrize("step", [1, -1])
def test_the_manifest_follows_the_file_that_has_the_new_address(step):
    state = json.loads(gzip.decompress((RELEASES / "0.2.0/restored.json.gz").read_bytes()))
    resources = state["deployment"]["resources"]
    [share] = [each for each in resources if each["type"] == "gcp:filestore/instance:Instance"]
    text = json.dumps({"server_ip": share["outputs"]["networks"][0]["ipAddresses"][0]})
    contents = {"/cluster.json": text, "/manifest.json": hashlib.sha256(text.encode()).hexdigest()}
    places = [at for at, each in enumerate(resources) if each["urn"].endswith(tuple(contents))]
    for at, file in zip(places, [resources[at] for at in places][::step], strict=True):
        file["inputs"]["content"] = contents[file["urn"][file["urn"].rindex("/") :]]
        resources[at] = file

    plan = Plan("home", "projects/p/locations/us-central1/backups/b", "0123abcd", "us-central1-a", None, 0)
    changes = Transaction.of(load(state), plan).changes

    new = {each.was.name: each.inputs.get("content") for each in changes}
    assert new["ctl/cluster.json"] != text
    assert new["ctl/manifest.json"] == hashlib.sha256(new["ctl/cluster.json"].encode()).hexdigest()
