"""What the cluster tests cannot show of the daily commands: Filestore, paging, and refusals."""

import json

import pytest
from click.testing import CliRunner

from infra.cli import main
from tests.cluster.fake.store import Refusal
from tests.support.blueprints import cluster, gpu_cluster, setting, write
from tests.support.strict_apis import StrictApis, serving

REGION = "projects/test-project/locations/us-central1"
VAULT = f"{REGION}/backupVaults/v"
WITH_VAULT = cluster(home=setting(backup_schedule={"vault": VAULT}))


@pytest.fixture
def operate(tmp_path, monkeypatch):
    """`replies` are by the end of the method's id. A list is one for each call."""

    def run(document, replies, *args, expect=0):
        def answer(method, _path, _query, body):
            bodies.append(body)
            reply = next((each for end, each in replies.items() if method.endswith(end)), {})
            if isinstance(reply, Refusal):
                raise reply
            return reply.pop(0) if isinstance(reply, list) else reply

        write(document, tmp_path)
        with serving(StrictApis(answer)) as environment:
            # With no gcloud on it.
            environment["PATH"] = str(tmp_path)
            done = CliRunner().invoke(main, [*args, "-s", "dev"], env=environment, catch_exceptions=False)
        assert done.exit_code == expect, done.output
        return done

    bodies = run.bodies = []
    write("name: p\nruntime: python\n", tmp_path, "Pulumi.yaml")
    write({"config": {"hpcstack:blueprint": "blueprint.yaml"}}, tmp_path, "Pulumi.dev.yaml")
    monkeypatch.chdir(tmp_path)
    return run


def made(name, day, state, deployment="lab"):
    labels = {"ghpc_deployment": deployment, "hpcstack_backup_of": "lab-home"}
    return {
        "name": name,
        "createTime": f"2026-12-{day}T04:00:00.123456789Z",
        "state": state,
        "labels": labels,
    }


def source(instance):
    properties = {"filestoreInstanceDatasourceProperties": {"name": f"{REGION}-a/instances/{instance}"}}
    return {"name": f"{VAULT}/dataSources/{instance}", "dataSourceGcpResource": properties}


def running(*names):
    vms = [{"name": name, "status": "RUNNING", "labels": {"ghpc_deployment": "lab"}} for name in names]
    return {"items": {"zones/us-central1-a": {"instances": vms}}}


def test_a_filestores_backups_are_its_own_and_its_vaults_from_every_page(operate):
    replies = {
        "locations.backups.list": [
            {"backups": [made(f"{REGION}/backups/other", 10, "READY", "prod")], "nextPageToken": "2"},
            {"backups": [made(f"{REGION}/backups/own", 12, "CREATING")]},
        ],
        "dataSources.list": {"dataSources": [source("lab-home2"), source("lab-home-0123abcd")]},
        "dataSources.backups.list": [
            {"backups": [made(f"{VAULT}/dataSources/d/backups/night", 11, "ACTIVE")]}
        ],
    }
    listed = json.loads(operate(WITH_VAULT, replies, "backup", "home", "--list", "--format", "json").stdout)
    assert [(b["name"], b["ready"]) for b in listed["backups"]] == [("night", True), ("own", False)]


@pytest.mark.parametrize(("end", "status"), [({}, 0), ({"error": {"message": "No room"}}, 1)])
def test_a_backup_is_waited_for(operate, monkeypatch, end, status):
    monkeypatch.setattr("infra.operate.backups._POLL_SECONDS", 0)
    operation = {"name": f"{REGION}/operations/1"}
    replies = {"backups.create": operation, "operations.get": [operation, operation | {"done": True} | end]}
    done = operate(cluster(), replies, "backup", "home", expect=status)
    assert operate.bodies[0]["sourceInstance"] == f"{REGION}-a/instances/lab-home"
    assert ("No room" if status else "lab-home-20") in done.output


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (("restore", "home", "--yes"), "no finished backup"),
        (("restore", "hom"), 'Did you mean "home"?'),
        (("restore", "ctl", "--zone", "us-east1-b"), "cannot move"),
        (("drain", "nodez"), 'Did you mean "nodes"?'),
        (("drain", "nodes"), "gcloud"),
        (("logs", "lab-nothing"), "No log of lab-nothing"),
    ],
)
def test_what_cannot_be_done_is_refused_with_the_reason(operate, args, words):
    assert words in operate(cluster(), {}, *args, expect=1).stderr


def test_a_restore_asks_first(operate):
    replies = {"locations.backups.list": {"backups": [made(f"{REGION}/backups/own", 12, "READY")]}}
    said = operate(cluster(), replies, "restore", "home", expect=1).stderr
    assert "goes back to 2026-12-12T04:00:00Z" in said
    assert "Aborted" in said


def test_the_log_of_a_vm_that_is_gone_comes_from_cloud_logging_past_an_empty_page(operate):
    entries = [{"timestamp": f"t{n}", "jsonPayload": {"message": f"\x1b[2Jline {n}"}} for n in (2, 1)]
    replies = {"entries.list": [{"nextPageToken": "more"}, {"entries": entries}]}
    said = operate(cluster(), replies, "logs", "lab-nodes-3").stdout
    assert said.index("Not read: gcloud") < said.index("line 1") < said.index("line 2")
    assert "\x1b" not in said


def test_status_of_a_gpu_cluster_names_what_is_missing_and_what_failed(operate):
    def report(**status):
        return {
            "queryValue": {"items": [{"namespace": "hpcstack", "key": "status", "value": json.dumps(status)}]}
        }

    replies = {"aggregatedList": running("lab-de-nb-one-m"), "getGuestAttributes": report(state="ready")}
    assert "Healthy." in operate(gpu_cluster(total_count=1), replies, "status").stdout
    replies["getGuestAttributes"] = report(state="failed", step="install Java")
    found = json.loads(
        operate(gpu_cluster(total_count=2), replies, "status", "--format", "json", expect=1).stdout
    )
    assert found["problems"] == [
        "lab-de-nb-one-m: failed at: install Java",
        "lab-de-nb-one-s1 does not exist.",
    ]


def test_a_schedule_that_has_stopped_is_unhealthy(operate):
    old = {"selfLink": "projects/p/global/snapshots/a", "creationTimestamp": "2026-01-01T04:00:00.000-08:00"}
    replies = {"snapshots.list": {"items": [old | {"status": "READY"}]}}
    assert (
        "last backup of ctl is from 2026-01-01T12:00:00Z"
        in operate(cluster(), replies, "status", expect=1).stdout
    )
