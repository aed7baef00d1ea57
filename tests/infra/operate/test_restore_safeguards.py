"""What a restore asks of the engine, and when it asks nothing."""

import asyncio
import copy
from dataclasses import replace
from unittest import mock

import pulumi
import pytest

from components.cloud_model.values import is_secret
from infra import replay
from infra.deployed.loader import load
from infra.deployed.model import PendingRestore
from infra.deployed.resources import FILESTORE as INSTANCE
from infra.operate.errors import CannotOperate
from infra.operate.restore.edits import Plan
from infra.operate.restore.planning import check_restorable, chosen_backup
from infra.operate.restore.transaction import Transaction
from tests.infra.operate.replies import REGION
from tests.support.blueprints import FILESTORE, VPC, blueprint, module
from tests.support.states import exported

SHARE = blueprint({"net": module(VPC), "home": module(FILESTORE, ["net"], filestore_tier="BASIC_HDD")})
PLAN = Plan("home", f"{REGION}/backups/monday", "0123abcd", "us-central1-a", None, 0)


@pytest.fixture(scope="module")
def state():
    return exported(SHARE)


@pytest.fixture
def deployed(state):
    return load(copy.deepcopy(state))


@pytest.fixture
def engine():
    with mock.patch.object(replay, "pulumi_internals") as engine:
        engine.registered_urns().apply.side_effect = lambda function: asyncio.run(function([]))
        engine.register.side_effect = lambda inputs, **_: inputs
        yield engine


def registered_shares(engine, deployed, plan=PLAN):
    """Replays a restore, and returns the request for each Filestore instance by its name."""
    replay.replay(deployed, Transaction.of(deployed, plan).order("finish"))
    calls = (call for call in engine.register.call_args_list if call.kwargs["type"] == INSTANCE)
    return {call.kwargs["name"]: call.kwargs | {"inputs": call.args[0]} for call in calls}


def test_both_stores_are_protected_even_if_the_old_one_was_not(engine, deployed):
    deployed.stores["home"].in_use.resource.entry["protect"] = False
    protected = {name: each["protect"] for name, each in registered_shares(engine, deployed).items()}
    assert protected == {"home": True, "home/0123abcd": True}


@pytest.mark.parametrize(
    ("link", "field"),
    [
        (PLAN.backup, "sourceBackup"),
        (f"{REGION}/backupVaults/v/dataSources/s/backups/b", "sourceBackupdrBackup"),
    ],
)
def test_a_backup_is_given_in_the_field_of_its_kind(engine, deployed, link, field):
    new = registered_shares(engine, deployed, replace(PLAN, backup=link))["home/0123abcd"]
    share = new["inputs"]["fileShares"]
    assert {name: share[name] for name in share if name.startswith("source")} == {field: link}


def test_an_order_for_other_targets_is_not_carried_out(engine, deployed):
    order = replace(Transaction.of(deployed, PLAN).order("finish"), targets_digest="of another state")
    with pytest.raises(pulumi.RunError, match="has changed since the restore was planned"):
        replay.replay(deployed, order)
    assert engine.register.call_count == 0


def test_the_journal_holds_the_old_resources_as_a_secret(deployed):
    assert is_secret(Transaction.of(deployed, PLAN).journal["before"])


def test_no_restore_starts_while_another_is_pending(deployed):
    pending = replace(deployed, pending_restore=PendingRestore("ctl", PLAN.backup, deployed.resources[0]))
    with pytest.raises(CannotOperate, match="hpcstack restore ctl --stack dev --finish"):
        check_restorable(pending, pending.stores["home"], None, None)


def test_a_backup_that_is_named_by_its_link_must_be_finished(deployed):
    api = mock.Mock()
    api.call.return_value = {"createTime": "2026-12-01T00:00:00Z", "state": "CREATING"}
    with pytest.raises(CannotOperate, match="monday is not finished"):
        chosen_backup(api, deployed.stores["home"], PLAN.backup)
