"""Changes that the provider plans in place but cannot make, so the engine is told to replace."""

import json

import pytest

from tests.support.blueprints import FILESTORE, blueprint, changed, gpu_cluster, module
from tests.support.engine import Stack
from tests.support.script_modules import VM


def lab(gpu, share):
    document = gpu_cluster(total_count=1, gpu_accelerator=gpu)
    return changed(document, {"home": module(FILESTORE, ["net"], name=share)})


@pytest.mark.engine
@pytest.mark.slow
def test_a_vm_that_loses_its_gpu_and_a_renamed_filestore_are_deleted_and_made_again(tmp_path):
    stack = Stack.of(lab(gpu=True, share="one"), tmp_path)
    stack.configure(unprotect=["home"])
    stack.up()
    stack.rewrite(lab(gpu=False, share="two"))
    steps = json.loads(stack.pulumi("preview", "--json", "--show-replacement-steps").stdout)["steps"]
    vm, share = ([s for s in steps if s["urn"].endswith(f"Instance::{name}")] for name in ("gpu/m", "home"))
    for found in (vm, share):
        assert [step["op"] for step in found] == ["delete-replaced", "replace", "create-replacement"]
    # The sandbox would replace for the empty list alone, which the provider does not.
    assert vm[1]["detailedDiff"]['metadata["hpcstack-gpus"]']["kind"] == "delete-replace"


@pytest.mark.engine
@pytest.mark.slow
def test_a_vm_that_loses_its_bundled_ssd_or_its_own_image_family_is_made_again_as_asked(tmp_path):
    def vms(machine_type, family):
        image = {"project": "test-project", "family": family}
        settings = {"ssd": {"machine_type": machine_type}, "own": {"instance_image": image}}
        common = {"subnetwork_self_link": "default"}
        return blueprint(
            {name: module(VM, name_prefix=name, **common, **own) for name, own in settings.items()}
        )

    def deployed():
        return {r["inputs"]["name"]: r["outputs"] for r in stack.state() if r["type"].endswith(":Instance")}

    stack = Stack.of(vms("c3-standard-4-lssd", "one"), tmp_path)
    stack.up()
    before = deployed()
    stack.rewrite(vms("c3-standard-4", "two"))
    stack.up()
    after = deployed()
    assert [name for name in sorted(after) if after[name]["instanceId"] != before[name]["instanceId"]] == [
        "own-0",
        "ssd-0",
    ]
    assert after["own-0"]["bootDisk"]["initializeParams"]["image"].endswith("/family/two")
