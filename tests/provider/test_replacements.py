"""The sandbox replaces what Google's provider would, and everyday changes keep the controller."""

import pytest

from components.cloud_model.changes import diff
from components.core.late import UNKNOWN
from infra import plan as planning
from tests.provider import corpus
from tests.provider.judge import judgeable
from tests.provider.translation import terraform_path
from tests.provider.updates import Update, actions
from tests.provider.variations import replaced, variations
from tests.support.blueprints import cluster, setting

VM = "gcp:compute/instance:Instance"
DISK = "gcp:compute/disk:Disk"

# The provider replaces a VM that gains or loses `params`, but not for a new value in it. The table cannot
# tell the two apart, and errs towards replacing.
KNOWN_DIFFERENCES = {(VM, "params.resourceManagerTags", "change"): ("replace", "update")}


@pytest.mark.slow
def test_the_table_agrees_with_the_provider_on_each_input_that_we_send():
    updates = variations(list(judgeable(corpus.concrete())))
    provider = dict(zip(updates, actions(list(updates.values())), strict=True))
    invalid = [key for key, action in provider.items() if action == "invalid"]
    assert invalid == [], "Add these to OTHER_VALUES or IMPOSSIBLE in variations.py."
    assert {"replace", "update", "same"} == set(provider.values())
    model = {key: diff(update.type, update.old, update.new).action for key, update in updates.items()}
    assert {
        key: (model[key], provider[key])
        for key in updates
        if (model[key] == "replace") != (provider[key] == "replace")
    } == KNOWN_DIFFERENCES


def controller(**settings):
    """Its inputs, and the changes that it ignores as Terraform spells them."""
    stack = corpus.stack_of(cluster(login=None, ctl={"use": ["net", "queue"], **setting(**settings)}))
    [vm] = [resource for resource in corpus.created(stack) if resource.type == VM]
    return planning.to_json(vm)["inputs"], tuple(terraform_path(VM, path) for path in vm.ignore_changes)


@pytest.mark.slow
def test_what_replaces_a_controller_or_a_disk():
    old, ignored = controller()
    disk = {"name": "d", "zone": "us-central1-a", "size": 50}
    no_gpu = {key: value for key, value in old.items() if key != "guestAccelerators"}

    def to(new, start=old):
        assert new != start
        return Update(VM, start, new, ignored)

    def gpus(count):
        return old | {"guestAccelerators": [{"type": "nvidia-tesla-t4", "count": count}]}

    keeping = {
        "a new label": to(controller(labels={"team": "lab"})[0]),
        "new metadata": to(controller(metadata={"note": "new"})[0]),
        "a new digest": to(replaced(old, ("metadata", "hpcstack-digest"), "0" * 64)),
        "an unknown digest": to(replaced(old, ("metadata", "hpcstack-digest"), UNKNOWN)),
        "a new machine type": to(controller(machine_type="n2-standard-8")[0]),
        "an added tag": to(controller(tags=["extra"])[0]),
        "a larger boot disk": to(replaced(old, ("bootDisk", "initializeParams", "size"), 200)),
        "a larger disk": Update(DISK, disk, disk | {"size": 60}),
        # No way of asking for no GPU takes one away, so components/vm forces that replacement itself.
        "GPUs left out": to(no_gpu, gpus(1)),
        "an empty list of GPUs": to(old | {"guestAccelerators": []}, gpus(1)),
        "zero GPUs": to(gpus(0), gpus(1)),
    }
    replacing = {
        "a new image": to(
            replaced(old, ("bootDisk", "initializeParams", "image"), "projects/p/global/images/i")
        ),
        "a smaller disk": Update(DISK, disk, disk | {"size": 40}),
        "a first GPU": to(gpus(1)),
        "a second GPU": to(gpus(2), gpus(1)),
    }
    updates = keeping | replacing
    planned = dict(zip(updates, actions(list(updates.values())), strict=True))
    assert "invalid" not in planned.values(), planned
    assert {name for name, action in planned.items() if action == "replace"} == set(replacing)
