"""What a cluster's nodes add to the bill of the moment."""

import pytest

from components.agent.cloud.owner import CLUSTER_LABEL, NODESET_LABEL
from infra.deployed.model import Charge, Cluster, ClusterPart, Deployed, Record
from infra.operate.machines import Machine
from infra.operate.running_cost import running_cost

DEPLOYED = Deployed(clusters=[Cluster("ctl", "lab", [], [], [ClusterPart("nodes", "nodeset", "big")], [])])
RECORD = Record(
    {}, {"nodes": 10}, [Charge("nodes", "c2", 0, 30, True)], [("nodes", "a licence", False)], None
)


def node(status, cluster="lab"):
    return Machine("p", "us-central1-a", "n", status, {CLUSTER_LABEL: cluster, NODESET_LABEL: "big"}, "c2")


@pytest.mark.parametrize(
    ("nodes", "billed"),
    [
        ([], (0, [])),
        ([node("RUNNING"), node("RUNNING")], (6, ["a licence"])),
        ([node("TERMINATED"), node("SUSPENDED")], (0, [])),
        ([node("RUNNING", cluster="other")], (0, [])),
    ],
)
def test_only_the_clusters_own_running_nodes_are_billed(nodes, billed):
    assert running_cost(DEPLOYED, RECORD, nodes) == billed
