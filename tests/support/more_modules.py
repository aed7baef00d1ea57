"""Existing networks and storage, buckets, firewall rules, APIs and networks for more interfaces."""

from functools import partial

from components.core.late import Ref
from infra import plan as planning
from infra.stack import CheckedStack
from tests.rules.pieces import mount
from tests.support.blueprints import VPC, check, cluster, module, setting
from tests.support.script_modules import shell

EXISTING_VPC = "modules/network/pre-existing-vpc"
EXISTING_SUBNET = "modules/network/pre-existing-subnetwork"
EXISTING_STORAGE = "modules/file-system/pre-existing-network-storage"
BUCKET = "modules/file-system/cloud-storage-bucket"
FIREWALL = "modules/network/firewall-rules"
SERVICES = "community/modules/project/service-enablement"
MULTIVPC = "modules/network/multivpc"
RDMA_VPC = "modules/network/gpu-rdma-vpc"
POOL, VOLUME = "modules/file-system/netapp-storage-pool", "modules/file-system/netapp-volume"
CLOUD_SQL = "community/modules/database/slurm-cloudsql-federation"
DESKTOP = "community/modules/remote-desktop/chrome-remote-desktop"
SPACK, RAMBLE = "community/modules/scripts/spack", "community/modules/scripts/ramble"

OLD_NETWORK = "projects/test-project/global/networks/old"
DATABASE = {"server_ip": "10.0.0.9", "user": "slurm", "password": "pw", "db_name": "books"}
SHARED_SUBNET = "projects/host-project/regions/us-central1/subnetworks/shared"
SSH = {"name": "ssh", "source_ranges": ["192.0.2.0/24"], "allow": [{"protocol": "tcp", "ports": [22]}]}
RAPID = {
    "storage_class": "RAPID",
    "placement_zones": ["us-central1-a"],
    "enable_hierarchical_namespace": True,
}


def profile(kind="roce", zone="us-central1-a"):
    return f"projects/test-project/global/networkProfiles/{zone}-vpc-{kind}"


def rdma(**settings):
    return module(RDMA_VPC, **{"network_name": "rdma", "network_profile": profile()} | settings)


def falcon(**settings):
    own = {"network_name": "rdma", "subnetwork_name": "rdma", "network_profile": profile("falcon")}
    return module(VPC, **own | {"nic_type": "IRDMA", "network_address_range": "10.128.0.0/9"} | settings)


# Each module with the least that it needs, by the id that tests/rules/samples.py knows it by.
ALONE = {
    "old_net": module(EXISTING_VPC),
    "old_subnet": module(EXISTING_SUBNET, subnetwork_name="own"),
    "old_share": module(EXISTING_STORAGE, server_ip="10.0.0.2", remote_mount="share"),
    "bucket": module(BUCKET),
    "firewall": module(FIREWALL, subnetwork_self_link=SHARED_SUBNET, project_id=None, ingress_rules=[SSH]),
    "apis": module(SERVICES, gcp_service_list=["file.googleapis.com"]),
    "multi": module(MULTIVPC, network_count=1),
    "rdma": module(RDMA_VPC, network_profile=profile(), subnetworks_template={"count": 1}),
    "pool": module(POOL, network_id=OLD_NETWORK),
    "volume": module(
        VOLUME, netapp_storage_pool_id="projects/test-project/locations/us-central1/storagePools/a"
    ),
    "sql": module(CLOUD_SQL, network_id=OLD_NETWORK, tier="db-custom-1-3840"),
    "desktop": module(DESKTOP, install_nvidia_driver=False),
    "spack": module(f"{SPACK}-setup"),
    "ramble": module(f"{RAMBLE}-setup"),
    **{
        f"in_{name}": module(
            f"{source}-execute",
            commands="true",
            system_user_name=name,
            **{f"{name}_runner": shell("true"), f"{name}_profile_script_path": "/a.sh"},
        )
        for name, source in (("spack", SPACK), ("ramble", RAMBLE))
    },
}


def netapp(access=None, pool=None, **volume):
    """A new network, its peering with NetApp, a pool and a volume."""
    peering = {"service_name": "netapp.servicenetworking.goog"} | (access or {})
    return {
        "net": module(VPC),
        "access": module("modules/network/private-service-access", ["net"], **peering),
        "pool": module(POOL, ["net", "access"], **pool or {}),
        "volume": module(VOLUME, ["pool"], **volume),
    }


def with_backup(**settings):
    """A cluster whose controller has a backup."""
    shares = [mount("/var/spool/slurm"), mount("/home")]
    own = {"controller_state_disk": None, "cloudsql": DATABASE, "network_storage": shares}
    return cluster(
        home=None,
        ctl={"use": ["net", "queue", "login"], **setting(enable_backup_controller=True, **own | settings)},
    )


def with_first(document, **modules):
    """Puts modules before those that refer to them."""
    document["deployment_groups"][0]["modules"][:0] = [
        {"id": name, **entry} for name, entry in modules.items()
    ]
    return document


def nodes_on(extra, output, machine_type, **settings):
    """A cluster whose nodes have the interfaces of one more network module, `extra`."""
    nodes = setting(additional_networks=f"$(extra.{output})", machine_type=machine_type, **settings)
    return with_first(cluster(nodes=nodes), extra=extra)


def outputs(document, name):
    checked = check(document).modules[name]
    return checked.kind.outputs(checked.settings, partial(Ref, name))


def deployed(document):
    """As `plan`, with look-ups and assigned values as the sandbox answers them."""
    from tests.provider.corpus import created

    checked = check(document)
    assert checked.ok, checked.findings
    return [planning.to_json(resource) for resource in created(CheckedStack(checked))]
