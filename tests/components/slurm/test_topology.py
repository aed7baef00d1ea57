import pytest

from components.agent.slurm import topology
from components.slurm.conf.files import render
from components.slurm.controller.bundle import description
from tests.support.blueprints import check, cluster, setting

PLACED = {"machine_type": "a2-highgpu-2g", "node_count_static": 4, "node_count_dynamic_max": 0}


def written(nodes, places=None, **tuning):
    settings = (
        check(cluster(nodes=setting(**nodes), ctl=setting(cloud_parameters=tuning))).modules["ctl"].settings
    )
    text = topology.render(description(settings, "", {"nodes": ""}), places or {})
    assert ("TopologyPlugin" in render(settings)["slurm.conf"]) == bool(text)
    return text.splitlines()


@pytest.mark.parametrize(
    ("nodes", "tuning"),
    [
        ({}, {}),
        (PLACED | {"node_count_static": 0, "node_count_dynamic_max": 4}, {}),
        (PLACED | {"enable_placement": False}, {}),
        (PLACED, {"topology_plugin": "topology/flat"}),
    ],
)
def test_none_is_written_where_it_would_tell_nothing(nodes, tuning):
    assert written(nodes, **tuning) == []


def test_the_tree_has_every_node_once():
    places = {
        "lab-nodes-0": ["x", "1"],
        "lab-nodes-2": ["x", "1"],
        "lab-nodes-3": ["x", "2"],
        "gone": ["y", "1"],
    }
    assert written(PLACED, places) == [
        "SwitchName=b0-0 Nodes=lab-nodes-1",
        "SwitchName=b0 Switches=b0-[0-0]",
        "SwitchName=b1-0 Nodes=lab-nodes-[0,2]",
        "SwitchName=b1-1 Nodes=lab-nodes-3",
        "SwitchName=b1 Switches=b1-[0-1]",
        "SwitchName=all Switches=b[0-1]",
    ]


def test_an_a4x_has_blocks_of_18():
    assert written(
        {"machine_type": "a4x-highgpu-4g", "accelerator_topology": "1x72", "node_count_dynamic_max": 36}
    ) == [
        "BlockName=nodes-0 Nodes=lab-nodes-[0-17]",
        "BlockName=nodes-1 Nodes=lab-nodes-[18-35]",
        "BlockSizes=18",
    ]
