"""The stacks that a release is recorded with, beside the shipped ones."""

from tests.support.blueprints import SERVICE_ACCESS, cluster, module, setting
from tests.support.more_modules import CLOUD_SQL, DESKTOP, EXISTING_VPC, POOL, RAMBLE, SPACK, VOLUME
from tests.support.script_modules import NFS, SCRIPT

# They take the same names in one project, so they cannot stand side by side.
STACKS = ("adopted", "modules", "restored")
ZONE = "projects/test-project/zones/us-central1-a"


def with_every_store():
    """A state disk (ctl), a Filestore instance (home) and an NFS server's disk (nfs)."""
    return cluster(nfs=module(NFS, ["net"], backup_schedule={}))


def with_later_modules():
    """The modules that no shipped stack has."""
    runners = ["$(in_spack.spack_runner)", "$(in_ramble.ramble_runner)"]
    return cluster(
        access=module(SERVICE_ACCESS, ["net"]),
        sql=module(CLOUD_SQL, ["net", "access"], tier="db-custom-1-3840"),
        peering=module(SERVICE_ACCESS, ["net"], service_name="netapp.servicenetworking.goog"),
        pool=module(POOL, ["net", "peering"]),
        volume=module(VOLUME, ["pool"], local_mount="/data"),
        desktop=module(DESKTOP, ["net"], install_nvidia_driver=False),
        spack=module(f"{SPACK}-setup"),
        ramble=module(f"{RAMBLE}-setup"),
        in_spack=module(f"{SPACK}-execute", ["spack"], commands="true"),
        in_ramble=module(f"{RAMBLE}-execute", ["ramble"], commands="true"),
        software=module(SCRIPT, runners=runners),
        ctl={
            "use": ["net", "home", "queue", "login", "sql", "volume"],
            **setting(login_startup_script="$(software.startup_script)"),
        },
    )


def deployed_by_toolkit():
    """A blueprint, and the state in which Terraform holds its share, its state disk and its controller."""

    def resource(owner, kind, **attributes):
        instances = [{"schema_version": 1, "attributes": {"project": "test-project", **attributes}}]
        return {
            "module": f"module.{owner}",
            "mode": "managed",
            "type": kind,
            "name": "it",
            "instances": instances,
        }

    labels = {"ghpc_deployment": "lab"}
    network = {"network": "default", "modes": ["MODE_IPV4"], "connect_mode": "DIRECT_PEERING"}
    resources = [
        resource(
            "home",
            "google_filestore_instance",
            id="projects/test-project/locations/us-central1-a/instances/lab-0a1b2c3d",
            name="lab-0a1b2c3d",
            location="us-central1-a",
            tier="BASIC_HDD",
            protocol="NFS_V3",
            labels=labels,
            file_shares=[{"name": "nfsshare", "capacity_gb": 1024}],
            networks=[network | {"ip_addresses": ["10.9.0.2"]}],
        ),
        resource(
            "ctl",
            "google_compute_disk",
            id=f"{ZONE}/disks/lab-controller-save",
            self_link=f"https://www.googleapis.com/compute/v1/{ZONE}/disks/lab-controller-save",
            name="lab-controller-save",
            zone="us-central1-a",
            type="pd-ssd",
            size=50,
            labels=labels,
        ),
        resource(
            "ctl",
            "google_compute_instance_from_template",
            id=f"{ZONE}/instances/lab-controller",
            name="lab-controller",
            instance_id="1234",
        ),
    ]
    return cluster(net=module(EXISTING_VPC)), {"version": 4, "resources": resources}
