"""The rules that came of users' public reports."""

from tests.rules.examples import Example, of, on
from tests.rules.pieces import WITH_ACCESS, gpus
from tests.support.blueprints import ACCOUNT, cluster, module, setting
from tests.support.script_modules import VM

BUCKET = "modules/file-system/cloud-storage-bucket"
WITH_VM = {"vm": module(VM, ["net"])}
SLURM = "slurm-gcp-6-12-debian-12"


def bucket_mounted(*roles, **settings):
    return cluster(
        sa=module(ACCOUNT, name="robot", project_roles=["logging.logWriter", *roles]),
        bucket=module(BUCKET, name_prefix="data", local_mount="/data", **settings),
        vm=module(VM, ["net", "sa", "bucket"]),
    )


def with_nat(addresses):
    network = setting(ips_per_nat=addresses, default_primary_subnetwork_size=7)
    return cluster(net=network, nodes=setting(node_count_dynamic_max=1500))


def by_service_access(*use):
    return cluster(
        **WITH_ACCESS, home={"use": ["net", *use]} | setting(connect_mode="PRIVATE_SERVICE_ACCESS")
    )


def placed(count):
    return {"instance_count": count, "placement_policy": {"collocation": "COLLOCATED", "vm_count": count}}


EXAMPLES = [
    of("unknown-zone", "nodes", "zones", ["us-central1-d"], ["us-central1-f"]),
    Example("nat-too-small", "nodes", with_nat(1), with_nat(2)),
    of("ignored-key", "login", "instance_image", {"family": SLURM, "comment": "x"}, {"family": SLURM}),
    of(
        "image-in-other-project",
        "vm",
        "instance_image",
        {"project": "ubuntu-os-cloud", "family": "debian-12"},
        {"project": "debian-cloud", "family": "debian-12"},
        WITH_VM,
    ),
    of(
        "secure-boot-blocks-driver",
        "nodes",
        "shielded_instance_config",
        {"enable_secure_boot": True},
        {"enable_secure_boot": False},
        enable_shielded_vm=True,
        machine_type="n1-standard-8",
        guest_accelerator=gpus("nvidia-tesla-t4"),
    ),
    of("too-many-tags", "nodes", "tags", [f"t{n}" for n in range(64)], [f"t{n}" for n in range(63)]),
    Example(
        "bucket-only-for-root", "vm", bucket_mounted("viewer", mount_options="ro"), bucket_mounted("viewer")
    ),
    Example("bucket-unreadable", "vm", bucket_mounted(), bucket_mounted("storage.objectViewer")),
    of(
        "filestore-clients-refused",
        "home",
        "nfs_export_options",
        [{"ip_ranges": ["10.0.0.0/25"]}],
        [{"ip_ranges": ["10.0.0.0/25", "10.0.0.128/25"]}],
    ),
    Example("filestore-needs-service-access", "home", by_service_access(), by_service_access("psa")),
    on("placement-waits-for-all", "vm", placed(20), placed(2), WITH_VM),
    of(
        "script-outlasts-resume",
        "ctl",
        "compute_startup_scripts_timeout",
        301,
        300,
        compute_startup_script="true",
    ),
    Example(
        "role-spelling",
        "sa",
        cluster(sa=module(ACCOUNT, name="robot", project_roles=["Storage.objectViewer"])),
        cluster(sa=module(ACCOUNT, name="robot", project_roles=["storage.objectViewer"])),
    ),
]
