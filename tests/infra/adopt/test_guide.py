"""The steps that `adopt` prints."""

import pytest

from tests.support import toolkit_states as toolkit
from tests.support.toolkit_states import cluster_blueprint, cluster_state, report


@pytest.fixture(scope="module")
def guide(tmp_path_factory):
    return report(tmp_path_factory.mktemp("guide"), cluster_blueprint(), cluster_state())


def assert_in_order(steps, *phrases):
    places = [next(number for number, step in enumerate(steps) if phrase in step) for phrase in phrases]
    assert places == sorted(set(places))


def test_the_backup_and_the_preview_come_before_terraform_is_given_up(guide):
    assert_in_order(
        guide["steps"],
        "pulumi stack import",
        "Back up lab-0a1b2c3d, lab-controller-save: hpcstack backup --stack dev",
        "cannot: data (gcloud storage rsync --recursive gs://lab-ff00 ",
        "pulumi preview",
        "state=down",
        "Never run Terraform",
        "pulumi up",
        "Delete stacks/adopted.dev.json",
    )
    assert "ends the way back" in guide["steps"][-1]


def test_there_is_a_way_back_before_and_after_up(guide):
    forget = "pulumi stack rm --force --preserve-config --stack dev"
    assert_in_order(guide["way_back_before_up"], forget, "state=up")
    assert_in_order(
        guide["way_back_after_up"],
        "Delete lab-controller, lab-login-001",
        "disks create lab-controller-save --project test-project --zone us-central1-a --type pd-ssd",
        "ignore_changes = [snapshot]",
        forget,
        "terraform plan",
    )


def test_lustre_and_netapp_are_named_as_not_backed_up(tmp_path):
    steps = report(tmp_path, toolkit.network_blueprint(), toolkit.network_state())["steps"]
    [step] = (step for step in steps if "hpcstack backup" in step)
    assert "cannot: volume (gcloud netapp volumes snapshots create" in step
    assert "scratch (gcloud lustre instances export-data" in step


def test_only_toolkits_own_bucket_is_to_be_deleted(tmp_path):
    document = cluster_blueprint(data=None, ctl={"use": ["net", "home", "queue", "login"]})
    added = toolkit.resource("ctl", "google_storage_bucket", label="results", id="lab-r", name="lab-r")

    guide = report(tmp_path, document, [*cluster_state(), added], "--leave", "data")

    assert guide["steps"][-1].endswith(": slurm-1.")
    assert "lab-ff00" not in "".join(guide["steps"])
    assert any("The mount of the bucket lab-ff00 on /mnt" in loss for loss in guide["lost"])
