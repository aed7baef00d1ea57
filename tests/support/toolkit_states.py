"""Small Terraform states, as Toolkit's modules write them, with the blueprints that they belong to."""

import json
from urllib.parse import quote

import yaml
from click.testing import CliRunner

from infra.cli import main
from tests.support import blueprints as b
from tests.support.more_modules import BUCKET, EXISTING_VPC, OLD_NETWORK, netapp

PROJECT = "projects/test-project"
ZONE, REGION = f"{PROJECT}/zones/us-central1-a", f"{PROJECT}/regions/us-central1"
SHARE = f"{PROJECT}/locations/us-central1-a/instances/lab-0a1b2c3d"
NETWORK = f"{PROJECT}/global/networks/lab-net"
SECRET = "hunter2"
HOME = {"local_mount": "/home", "remote_mount": "/nfsshare", "server_ip": "10.9.0.2", "fs_type": "nfs"}
DATA = {"local_mount": "/mnt", "remote_mount": "lab-ff00", "server_ip": "", "fs_type": "gcsfuse"}


def resource(owner, kind, sensitive=(), label="it", **attributes):
    paths = [[{"type": "get_attr", "value": name}] for name in sensitive]
    instance = {"schema_version": 1, "attributes": attributes, "sensitive_attributes": paths}
    return {
        "module": f"module.{owner}",
        "mode": "managed",
        "type": kind,
        "name": label,
        "instances": [instance],
    }


def attributes_of(state, kind):
    return next(each for each in state if each["type"] == kind)["instances"][0]["attributes"]


def adopt(folder, document, *groups, more=(), encoding="utf-8"):
    """Runs `hpcstack adopt` into folder/new, with one state file for each group."""
    words = ["adopt", folder / "new", "--blueprint", b.write(document, folder), *more]
    for number, resources in enumerate(groups):
        state = folder / f"{number}.tfstate"
        state.write_text(json.dumps({"version": 4, "resources": resources}), encoding=encoding)
        words += ["--state", state]
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


def report(folder, document, state, *more):
    return json.loads(adopt(folder, document, state, more=[*more, "--format", "json"]).stdout)


def pins(folder):
    return yaml.safe_load((folder / "new/stacks/Pulumi.dev.yaml").read_text())["config"]["hpcstack:adopted"]


def checkpoint(folder):
    return json.loads((folder / "new/stacks/adopted.dev.json").read_text())


def _named(owner, kind, path, **attributes):
    name = path.rpartition("/")[2]
    known = {"id": path, "name": name, "project": "test-project"}
    return resource(owner, f"google_{kind}", label=name, **known | attributes)


def share(exports=(), **changes):
    network = {"network": "old", "modes": ["MODE_IPV4"], "connect_mode": "DIRECT_PEERING"}
    attributes = {
        "id": SHARE,
        "name": "lab-0a1b2c3d",
        "project": "test-project",
        "location": "us-central1-a",
        "tier": "BASIC_SSD",
        "protocol": "NFS_V3",
        "file_shares": [{"name": "nfsshare", "capacity_gb": 2560, "nfs_export_options": list(exports)}],
        "networks": [network | {"ip_addresses": ["10.9.0.2"]}],
    }
    return resource("home", "google_filestore_instance", **attributes | changes)


def bucket(sensitive=(), **changes):
    attributes = {"id": "lab-ff00", "name": "lab-ff00", "project": "test-project", "location": "US-CENTRAL1"}
    return resource("data", "google_storage_bucket", sensitive, "bucket", **attributes | changes)


def storage_blueprint(data=None, **settings):
    """Goes with `share` and `bucket`."""
    home = b.module(b.FILESTORE, network_id=OLD_NETWORK, **settings)
    return b.blueprint({"home": home, "data": b.module(BUCKET, random_suffix=True, **data or {})})


def cluster_blueprint(**changes):
    """Goes with `cluster_state`."""
    base = b.cluster(
        net=b.module(EXISTING_VPC, network_name="old"), home=b.setting(filestore_tier="BASIC_SSD")
    )
    data = {"id": "data", **b.module(BUCKET, random_suffix=True)}
    base["deployment_groups"][0]["modules"].insert(0, data)
    return b.changed(b.changed(base, {"ctl": {"use": ["net", "home", "data", "queue", "login"]}}), changes)


def config_file(path, content):
    text = content if isinstance(content, str) else yaml.safe_dump(content)
    name = f"lab-files/{path}.yaml"
    return resource("ctl", "google_storage_bucket_object", ["content"], id=name, name=name, content=text)


def cluster_state(files=None):
    """`files` replaces files of Toolkit's configuration, and None removes one."""
    config = {
        "config": {"network_storage": [HOME, DATA], "cloudsql_secret": None, "slurmdbd_conf_tpl": SECRET},
        "partition_configs/queue": {"partition_name": "queue", "partition_nodeset": ["nodes"]},
        "nodeset_configs/nodes": {"network_storage": []},
    } | (files or {})
    vm = "compute_instance_from_template"
    return [
        share(),
        bucket(),
        _named("ctl", vm, f"{ZONE}/instances/lab-controller", instance_id="11"),
        _named("ctl", vm, f"{ZONE}/instances/lab-login-001", instance_id="12"),
        _named("ctl", "compute_instance_template", f"{PROJECT}/global/instanceTemplates/lab-1"),
        _named(
            "ctl",
            "compute_disk",
            f"{ZONE}/disks/lab-controller-save",
            zone="us-central1-a",
            type="pd-ssd",
            size=50,
        ),
        resource(
            "ctl.module.bucket[0]", "google_storage_bucket", label="buckets", id="slurm-1", name="slurm-1"
        ),
        *(config_file(path, content) for path, content in config.items() if content is not None),
    ]


def network_blueprint():
    """Goes with `network_state`."""
    modules = netapp(volume_name="lab-volume")
    modules["net"] = b.module(b.VPC, ips_per_nat=1, enable_internal_traffic=False)
    peering = {
        "network_id": OLD_NETWORK,
        "private_vpc_connection_peering": "servicenetworking-googleapis-com",
    }
    return b.blueprint(modules | {"scratch": b.module(b.LUSTRE, remote_mount="lustrefs", **peering)})


def network_state():
    link, region = f"https://www.googleapis.com/compute/v1/{NETWORK}", {"region": "us-central1"}
    address, service = f"{REGION}/addresses/lab-net-nat-ips-us-central1-0", "netapp.servicenetworking.goog"
    place = f"{PROJECT}/locations/us-central1"
    rule = {"allowed_clients": "10.0.0.0/24", "access_type": "READ_ONLY", "has_root_access": "false"}
    return [
        _named(
            "net", "compute_network", NETWORK, auto_create_subnetworks=False, mtu=1460, routing_mode="GLOBAL"
        ),
        _named(
            "net",
            "compute_subnetwork",
            f"{REGION}/subnetworks/lab-primary-subnet",
            network=link,
            description="primary subnetwork in lab-net",
            ip_cidr_range="10.0.0.0/24",
            private_ip_google_access=True,
            **region,
        ),
        _named(
            "net",
            "compute_firewall",
            f"{PROJECT}/global/firewalls/lab-net-fw-allow-iap-ingress",
            network=link,
            allow=[{"protocol": "tcp", "ports": ["22"]}],
            source_ranges=["35.235.240.0/20"],
            direction="INGRESS",
            priority=1000,
        ),
        _named("net", "compute_router", f"{REGION}/routers/lab-net-router", network=link, **region),
        _named("net", "compute_address", address, address="203.0.113.7", network_tier="PREMIUM", **region),
        _named(
            "net",
            "compute_router_nat",
            "test-project/us-central1/lab-net-router/cloud-nat-us-central1",
            router="lab-net-router",
            nat_ip_allocate_option="MANUAL_ONLY",
            nat_ips=[f"https://www.googleapis.com/compute/v1/{address}"],
            source_subnetwork_ip_ranges_to_nat="ALL_SUBNETWORKS_ALL_IP_RANGES",
            udp_idle_timeout_sec=30,
            **region,
        ),
        _named(
            "access",
            "compute_global_address",
            f"{PROJECT}/global/addresses/range-1",
            network=link,
            address="10.93.0.0",
            prefix_length=16,
            address_type="INTERNAL",
            purpose="VPC_PEERING",
        ),
        resource(
            "access",
            "google_service_networking_connection",
            id=f"{quote(NETWORK, safe='')}:{service}",
            network=NETWORK,
            service=service,
            peering="sn-netapp-prod",
            reserved_peering_ranges=["range-1"],
        ),
        resource(
            "access",
            "google_compute_network_peering_routes_config",
            id=f"{NETWORK}/networkPeerings/sn-netapp-prod",
            project="test-project",
            network="lab-net",
            peering="sn-netapp-prod",
            export_custom_routes=True,
            import_custom_routes=True,
        ),
        _named(
            "pool",
            "netapp_storage_pool",
            f"{place}/storagePools/pool-1",
            location="us-central1",
            network=NETWORK,
            service_level="PREMIUM",
            capacity_gib="2048",
        ),
        _named(
            "volume",
            "netapp_volume",
            f"{place}/volumes/lab-volume",
            location="us-central1",
            share_name="lab-volume",
            storage_pool="pool-1",
            deletion_policy="DEFAULT",
            protocols=["NFSV3"],
            capacity_gib="1024",
            export_policy=[{"rules": [rule | {"nfsv3": True, "nfsv4": False}]}],
            mount_options=[{"export_full": "10.93.0.4:/lab-volume"}],
        ),
        _named(
            "scratch",
            "lustre_instance",
            f"{place}-a/instances/lustre-1",
            instance_id="lustre-1",
            location="us-central1-a",
            network=OLD_NETWORK,
            filesystem="lustrefs",
            capacity_gib="36000",
            per_unit_storage_throughput="500",
            mount_point="10.94.0.2@tcp:/lustrefs",
        ),
    ]
