import json

import pytest

from components.cloud_model import functions
from components.core.late import UNKNOWN
from components.core.links import Network
from tests.support.blueprints import blueprint, bucket_file, cluster, inputs, module, plan, rules, setting
from tests.support.more_modules import EXISTING_SUBNET, EXISTING_VPC, SHARED_SUBNET, deployed, outputs

API = "https://www.googleapis.com/compute/v1/"
SHARED = module(EXISTING_VPC, project_id="host-project", network_name="corp", subnetwork_name="shared")
OVER_SERVICE_ACCESS = setting(connect_mode="PRIVATE_SERVICE_ACCESS")


def on_subnet(**settings):
    return cluster(net=module(EXISTING_SUBNET, **settings), home=None, ctl={"use": ["net", "queue", "login"]})


def subnets_of_vms(resources):
    vms = inputs(resources, "compute/instance") + inputs(resources, "compute/instanceTemplate")
    return [vm["networkInterfaces"][0]["subnetwork"] for vm in vms]


def test_a_shared_vpc_carries_a_cluster_of_another_project():
    document = cluster(net=SHARED, home=OVER_SERVICE_ACCESS)
    assert rules(document) == []
    resources = deployed(document)
    assert [r for r in resources if r["module"] == "net"] == []
    assert subnets_of_vms(resources) == [API + SHARED_SUBNET] * 3
    [home] = inputs(resources, "filestore/instance")
    assert home["project"] == "test-project"
    assert home["networks"][0]["network"] == "projects/host-project/global/networks/corp"
    subnets = json.loads(bucket_file(resources, "cluster.json"))["subnets"]
    assert subnets == [{"self_link": API + SHARED_SUBNET, "cidr": None}]


def test_a_plan_looks_nothing_up():
    assert subnets_of_vms(plan(cluster(net=module(EXISTING_VPC)))) == [UNKNOWN] * 3


def test_rules_see_the_names_but_not_the_range():
    net = outputs(blueprint({"net": module(EXISTING_VPC)}), "net")
    assert net.network_id.known == "projects/test-project/global/networks/default"
    assert net.network_self_link.about == Network("default", "test-project")
    assert (
        net.subnetwork_self_link.known
        == f"{API}projects/test-project/regions/us-central1/subnetworks/default"
    )
    assert net.subnetwork_address.known is None


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"subnetwork_self_link": SHARED_SUBNET}, SHARED_SUBNET),
        ({"subnetwork_self_link": API + SHARED_SUBNET}, SHARED_SUBNET),
        ({"subnetwork_name": "shared", "project": "host-project"}, SHARED_SUBNET),
        ({"subnetwork_name": "own"}, "projects/test-project/regions/us-central1/subnetworks/own"),
    ],
)
def test_a_subnet_is_found_by_link_or_name(settings, expected):
    document = on_subnet(**settings)
    assert outputs(document, "net").subnetwork["id"].known == expected
    assert subnets_of_vms(deployed(document)) == [API + expected] * 3


def test_a_name_that_differs_from_the_link_is_not_dropped_silently():
    document = on_subnet(subnetwork_self_link=SHARED_SUBNET, subnetwork_name="other")
    assert rules(document) == ["setting-has-no-effect"]


@pytest.mark.parametrize("private_access", [True, False])
def test_a_subnet_without_private_access_is_a_warning_at_deployment(private_access, monkeypatch):
    token, warnings = "gcp:compute/getSubnetwork:getSubnetwork", []
    answer = functions.FUNCTIONS[token]
    monkeypatch.setitem(
        functions.FUNCTIONS, token, lambda args: answer(args) | {"privateIpGoogleAccess": private_access}
    )
    monkeypatch.setattr("pulumi.log.warn", lambda message, *_: warnings.append(message))
    deployed(blueprint({"net": SHARED}))
    assert ["Private Google Access" in message for message in warnings] == ([] if private_access else [True])
