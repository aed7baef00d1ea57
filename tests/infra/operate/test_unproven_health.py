"""Answers that name no failure, and still do not show that a stack is well."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.infra.operate.replies import listed, report, snapshot
from tests.support.blueprints import VPC, blueprint, gpu_cluster, module
from tests.support.script_modules import NFS
from tests.support.states import exported

SERVER = blueprint({"net": module(VPC), "nfs": module(NFS, ["net"], backup_schedule={"every_hours": 2})})
VM = "lab-nfs-nfs-instance"


@pytest.fixture(scope="module")
def state():
    return exported(SERVER, created="2020-01-01T00:00:00Z")


def google(hours_ago=1, status="READY"):
    taken = snapshot("a", (datetime.now(UTC) - timedelta(hours=hours_ago)).isoformat(), disk=f"{VM}-disk")
    return {
        "disks.get": {"status": "READY"},
        "aggregatedList": listed(VM),
        "snapshots.list": {"items": [taken | {"status": status}]},
    }


@pytest.mark.parametrize(("hours_ago", "problems"), [(4, 0), (6, 1)])
def test_a_backup_is_overdue_by_its_own_schedule(operate, state, hours_ago, problems):
    assert len(operate.json(state, google(hours_ago), "status", expect=problems)["problems"]) == problems


def test_a_backup_that_failed_does_not_count(operate, state):
    found = operate.json(state, google(status="FAILED"), "status", expect=1)
    assert found["problems"] == ["The schedule of nfs has never made a backup."]


def test_a_server_that_lists_no_disk_is_unknown(operate, state):
    operate.gcloud.say("server active\n")
    found = operate.json(state, google(), "status", expect=1)
    assert found["unknown"] == [f"The disks of {VM} cannot be checked. df listed none."]


def test_an_agent_that_has_reported_nothing_is_not_ready(operate):
    replies = {"aggregatedList": listed("lab-de-nb-one-m"), "getGuestAttributes": report()}
    found = operate.json(gpu_cluster(total_count=1), replies, "status", expect=1)
    assert found["problems"] == ["lab-de-nb-one-m: silent"]
