"""Restores with the real engine, and accounts and restores as a review tells them."""

import json

import pytest

from components.cloud_model.inventory import digest
from infra.operate.backups import holders
from infra.operate.restore import _keep_when_dropped
from infra.stack import Project, check_stack
from tests.infra.review.helpers import review, run_review
from tests.support.blueprints import cluster, inputs, module, plan, setting
from tests.support.engine import Stack
from tests.support.script_modules import NFS

SNAPSHOT = {"backup": "projects/p/global/snapshots/night"}
BACKUPS = {
    "ctl": SNAPSHOT,
    "nfs": SNAPSHOT,
    "home": {"backup": "projects/p/locations/us-central1/backups/night"},
}


def lab(**changes):
    nfs = module(NFS, ["net"], backup_schedule={}, **changes.pop("nfs", setting())["settings"])
    return cluster(nfs=nfs, **changes)


@pytest.mark.engine
@pytest.mark.slow
def test_what_a_restore_replaces_stays_and_without_the_command_is_protected(tmp_path):
    def pulumi(*args, given=None, read=False):
        (tmp_path / "state.json").write_text(given or "")
        return stack.pulumi(*args, *(("--file", tmp_path / "state.json") if given else ())).stdout

    def data():
        return {r["id"] for r in stack.state() if r.get("protect")}

    stack = Stack.of(lab(), tmp_path)
    stack.up()
    old, blueprint = data(), check_stack(Project(stack.root), "dev").blueprint
    stack.configure(
        restored={name: {"restore_from": each, "zone": "us-central1-b"} for name, each in BACKUPS.items()}
    )
    assert "is protected" in stack.up(expect=None).stdout

    for holder in holders(blueprint):
        _keep_when_dropped(pulumi, holder)
    stack.up()

    new = data()
    assert (len(old), len(new), old & new) == (3, 3, set())
    assert all("us-central1-b" in each for each in new)
    assert stack.preview() == {}
    in_the_cloud = (stack.root / ".hpcstack/sandbox/inventory.json").read_text()
    assert all(digest(each) in in_the_cloud for each in old)


@pytest.mark.parametrize("name", BACKUPS)
def test_a_review_calls_a_restore_no_loss_of_data_unless_protection_is_lifted(name):
    restored = lab(**{name: setting(restore_from=BACKUPS[name])})
    changes = review(lab(), restored).changes
    assert not any(change.data_loss for change in changes)
    assert any("back to night" in change.effect for change in changes)
    assert any(change.data_loss for change in review(lab(), restored, [name], [name]).changes)


def test_a_review_offers_a_backup_of_what_would_be_lost(tmp_path):
    said = run_review(tmp_path, cluster(), cluster(home=setting(filestore_tier="BASIC_SSD"))).stdout
    assert "hpcstack backup home" in " ".join(said.split())


def test_a_review_says_what_changes_in_the_accounts(tmp_path):
    def with_limit(gpus, *users):
        return cluster(ctl=setting(slurm_accounts={"physics": {"max_gpus": gpus, "users": list(users)}}))

    said = json.loads(
        run_review(tmp_path, with_limit(8, "a", "b"), with_limit(16, "a"), "--format", "json").stdout
    )
    effects = " ".join(change["effect"] for change in said["changes"])
    assert "physics: GPU limit 8 → 16" in effects
    assert "b in physics: takes no new jobs" in effects
    assert not any(change["jobs_lost"] for change in said["changes"])


def test_snapshots_are_on_by_default_and_outlive_their_disk():
    [policy] = inputs(plan(cluster()), "compute/resourcePolicy")
    kept = {"maxRetentionDays": 14, "onSourceDiskDelete": "KEEP_AUTO_SNAPSHOTS"}
    assert policy["snapshotSchedulePolicy"]["retentionPolicy"] == kept
    assert inputs(plan(cluster(ctl=setting(backup_schedule=None))), "compute/resourcePolicy") == []
