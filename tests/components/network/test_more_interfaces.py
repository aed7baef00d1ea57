import pytest

from components.core.links import Subnet
from tests.rules.pieces import WITH_SECOND_NETWORK
from tests.support.blueprints import blueprint, check, cluster, inputs, module, plan, rules, setting
from tests.support.more_modules import (
    MULTIVPC,
    SSH,
    deployed,
    falcon,
    nodes_on,
    outputs,
    profile,
    rdma,
    with_first,
)

SUBNETS = "https://www.googleapis.com/compute/v1/projects/test-project/regions/us-central1/subnetworks/"


def ranges(resources):
    return {subnet["name"]: subnet["ipCidrRange"] for subnet in inputs(resources, "compute/subnetwork")}


def errors(entry):
    return [(f.rule, f.message) for f in check(blueprint({"extra": entry})).findings if f.severity == "error"]


def test_multivpc_cuts_a_range_for_each_network():
    entry = module(
        MULTIVPC,
        network_name_prefix="gpu_net",
        network_count=2,
        global_ip_address_range="10.0.0.0/9",
        subnetwork_cidr_suffix=20,
        firewall_rules=[SSH],
    )
    resources = plan(blueprint({"extra": entry}))
    assert {r["module"] for r in resources} == {"extra"}
    assert ranges(resources) == {"gpu-net-0-subnet": "10.0.0.0/20", "gpu-net-1-subnet": "10.0.16.0/20"}
    assert [n["routingMode"] for n in inputs(resources, "compute/network")] == ["REGIONAL"] * 2
    firewall = {rule["name"]: rule for rule in inputs(resources, "compute/firewall")}
    assert firewall["gpu-net-1-fw-allow-internal-traffic"]["sourceRanges"] == ["10.0.16.0/20"]
    assert [firewall[name]["network"] for name in ("ssh-0", "ssh-1")] == ["gpu-net-0", "gpu-net-1"]


@pytest.mark.parametrize("user", ["nodes", "login", "ctl"])
def test_use_gives_vms_an_interface_on_each_network(user):
    uses = ["net", "extra", *(["home", "queue", "login"] if user == "ctl" else [])]
    document = cluster(**{user: {"use": uses, **setting(machine_type="n2-standard-8")}})
    with_first(
        document, extra=module(MULTIVPC, network_count=2, network_interface_defaults={"queue_count": 2})
    )
    assert rules(document) == []
    for nic in check(document).modules[user].settings.additional_networks:
        assert isinstance(nic.subnetwork.about, Subnet)
    resources = deployed(document)
    vms = inputs(resources, "compute/instance") + inputs(resources, "compute/instanceTemplate")
    [extra] = [vm["networkInterfaces"][1:] for vm in vms if vm["networkInterfaces"][1:]]
    assert [(n["network"], n["subnetwork"], n["nicType"], n["queueCount"]) for n in extra] == [
        ("lab-0", "lab-0-subnet", "GVNIC", 2),
        ("lab-1", "lab-1-subnet", "GVNIC", 2),
    ]


def test_an_rdma_network_has_only_its_subnets():
    template = {"count": 3, "name_prefix": "mrdma", "ip_range": "192.168.128.0/18"}
    resources = plan(blueprint({"extra": rdma(subnetworks_template=template)}))
    assert len(resources) == 4
    assert inputs(resources, "compute/network")[0]["networkProfile"] == profile()
    assert ranges(resources) == {f"mrdma-{n}": f"192.168.{128 + 16 * n}.0/20" for n in range(3)}


def test_an_a3_ultra_node_has_ten_interfaces_in_order():
    both = "$(concat(second.instance_additional_networks, extra.subnetwork_interfaces))"
    document = cluster(nodes=setting(additional_networks=both, machine_type="a3-ultragpu-8g"))
    with_first(document, extra=rdma(), second=WITH_SECOND_NETWORK["net2"])
    assert rules(document) == []
    [template] = inputs(deployed(document), "compute/instanceTemplate")
    assert [(nic["nicType"], nic["subnetwork"]) for nic in template["networkInterfaces"][1:]] == [
        ("GVNIC", "second"),
        *(("MRDMA", f"{SUBNETS}lab-subnet-{n}") for n in range(8)),
    ]


def test_an_h4d_node_takes_a_falcon_network_of_its_zone():
    assert rules(nodes_on(falcon(), "instance_additional_networks", "h4d-standard-192")) == []
    elsewhere = falcon(network_profile=profile("falcon", "us-central1-b"))
    assert rules(nodes_on(elsewhere, "instance_additional_networks", "h4d-standard-192")) == ["rdma-zone"]


def test_bare_metal_gets_the_subnet_that_its_profile_makes():
    document = blueprint({"extra": rdma(network_profile=profile("roce-metal"), subnetworks_template=None)})
    assert [r["type"] for r in plan(document)] == ["gcp:compute/network:Network"]
    cards = outputs(document, "extra").subnetwork_interfaces_gke
    assert [(c["subnetwork"].known, c["stack_type"]) for c in cards] == [
        ("default-subnet-1-rdma", "IPV6_ONLY")
    ] * 8


@pytest.mark.parametrize(
    ("entry", "rule"),
    [
        (module(MULTIVPC, subnetwork_cidr_suffix=13), "subnet-does-not-fit"),
        (module(MULTIVPC, subnetwork_cidr_suffix=8), "subnet-does-not-fit"),
        (module(MULTIVPC, subnetwork_cidr_suffix=30), "subnet-size"),
        (module(MULTIVPC, enable_cloud_router=False), "nat-without-router"),
        (module(MULTIVPC, network_name_prefix="Upper"), "invalid-derived-name"),
        (module(MULTIVPC, network_profile=profile()), "roce-firewall"),
        (rdma(subnetworks_template={"ip_range": "10.0.0.0/30"}), "subnet-does-not-fit"),
        (rdma(subnetworks_template={"ip_range": "10.0.0.0/28"}), "subnet-size"),
        (rdma(network_profile=profile(zone="us-east4-a")), "rdma-zone"),
    ],
)
def test_a_mistake_is_reported_once(entry, rule):
    assert [found for found, _ in errors(entry)] == [rule]


def test_every_interface_is_in_one_region():
    document = nodes_on(module(MULTIVPC, region="us-east1"), "additional_networks", "n2-standard-8")
    assert rules(document) == ["zone-outside-region"]
