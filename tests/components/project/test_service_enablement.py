from infra import plan as planning
from infra.blueprint.parts import build_needs
from infra.stack import CheckedStack
from tests.support.blueprints import blueprint, check, cluster, inputs, module, plan
from tests.support.more_modules import EXISTING_SUBNET, EXISTING_VPC, SERVICES, SHARED_SUBNET

FILE, COMPUTE = "file.googleapis.com", "compute.googleapis.com"


def test_each_api_is_enabled_once_and_left_on():
    resources = plan(blueprint({"apis": module(SERVICES, gcp_service_list=[FILE, COMPUTE, FILE])}))
    services = inputs(resources, "projects/service")
    assert sorted((s["service"], s["disableOnDestroy"]) for s in services) == [
        (COMPUTE, False),
        (FILE, False),
    ]


def test_every_resource_waits_for_apis_that_are_listed_last():
    checked = check(cluster(net=module(EXISTING_VPC), apis=module(SERVICES, gcp_service_list=[FILE])))
    others = [r for r in planning.plan(CheckedStack(checked)) if r.custom and r.module != "apis"]
    assert {r.module for r in others} >= {"home", "ctl"}
    # With nothing that waits for nothing, every chain of waits ends at the API.
    # A cluster's owner mark calls no API.
    assert [r.urn for r in others if not r.depends_on and not r.type.endswith(":Owner")] == []


def test_it_holds_back_neither_its_like_nor_what_it_needs():
    modules = {
        "subnet": module(EXISTING_SUBNET, subnetwork_self_link=SHARED_SUBNET),
        "one": module(SERVICES, gcp_service_list=[FILE], project_id="$(subnet.subnetwork.project)"),
        "two": module(SERVICES, gcp_service_list=[COMPUTE]),
    }
    checked = check(blueprint(modules))
    assert checked.ok
    assert build_needs(checked.modules) == {"subnet": ["two"], "one": ["subnet"], "two": []}
