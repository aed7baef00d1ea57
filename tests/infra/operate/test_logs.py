import pytest

from tests.cluster.fake.store import Refusal
from tests.infra.operate.replies import listed
from tests.support.blueprints import cluster, setting

RUNNING = {"aggregatedList": listed("lab-controller"), "getSerialPortOutput": {"contents": "booted\n"}}


@pytest.mark.parametrize("name", ["ctl", "lab-controller"])
def test_a_modules_id_stands_for_its_vm(operate, name):
    operate.gcloud.say("Ready.\n")
    found = operate.json(cluster(), RUNNING, "logs", name)
    assert (found["vm"], [log["text"] for log in found["logs"]]) == ("lab-controller", ["booted", "Ready."])


@pytest.mark.parametrize("name", ["controller", "nodes", 'A"b'])
def test_a_wrong_name_lists_the_vms(operate, name):
    said = operate(cluster(), RUNNING, "logs", name, expect=1).stderr
    assert all(vm in said for vm in ("lab-controller", "lab-login-001", "lab-nodes-N"))
    assert "None" not in said


def test_a_module_of_several_vms_lists_them(operate):
    said = operate(cluster(login=setting(num_instances=2)), {}, "logs", "login", expect=1).stderr
    assert "lab-login-001, lab-login-002" in said


def test_a_listing_that_fails_hides_no_log(operate):
    google = RUNNING | {"aggregatedList": Refusal(403, "forbidden", "Denied")}
    assert "booted" in operate(cluster(), google, "logs", "ctl").stdout


def test_the_log_of_a_vm_that_is_gone_comes_from_cloud_logging_past_an_empty_page(operate):
    operate.gcloud.lose("boot_failure")
    entries = [{"timestamp": f"t{n}", "jsonPayload": {"message": f"\x1b[2Jline {n}"}} for n in (2, 1)]
    replies = {"entries.list": [{"nextPageToken": "more"}, {"entries": entries}]}
    said = operate(cluster(), replies, "logs", "lab-nodes-3").stdout
    assert said.index("Not read: lab-controller") < said.index("line 1") < said.index("line 2")
    assert "\x1b" not in said
