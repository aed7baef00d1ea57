"""Says what becomes of each type of Terraform resource. A type that is not here is refused."""

from enum import StrEnum


class Fate(StrEnum):
    KEPT = "kept"
    MADE_ANEW = "made anew"
    LEFT = "left"  # stays in the project, and nothing manages it
    DROPPED = "dropped"  # was only ever in the state


KEPT = {
    "google_compute_address": "gcp:compute/address:Address",
    "google_compute_disk": "gcp:compute/disk:Disk",
    "google_compute_firewall": "gcp:compute/firewall:Firewall",
    "google_compute_global_address": "gcp:compute/globalAddress:GlobalAddress",
    "google_compute_network": "gcp:compute/network:Network",
    "google_compute_network_peering_routes_config": (
        "gcp:compute/networkPeeringRoutesConfig:NetworkPeeringRoutesConfig"
    ),
    "google_compute_router": "gcp:compute/router:Router",
    "google_compute_router_nat": "gcp:compute/routerNat:RouterNat",
    "google_compute_shared_vpc_host_project": "gcp:compute/sharedVPCHostProject:SharedVPCHostProject",
    "google_compute_subnetwork": "gcp:compute/subnetwork:Subnetwork",
    "google_filestore_instance": "gcp:filestore/instance:Instance",
    "google_lustre_instance": "gcp:lustre/instance:Instance",
    "google_netapp_storage_pool": "gcp:netapp/storagePool:StoragePool",
    "google_netapp_volume": "gcp:netapp/volume:Volume",
    "google_project_iam_member": "gcp:projects/iAMMember:IAMMember",
    "google_project_service": "gcp:projects/service:Service",
    "google_service_account": "gcp:serviceaccount/account:Account",
    "google_service_networking_connection": "gcp:servicenetworking/connection:Connection",
    "google_storage_anywhere_cache": "gcp:storage/anywhereCache:AnywhereCache",
    "google_storage_bucket": "gcp:storage/bucket:Bucket",
}
VM, TEMPLATE = "google_compute_instance_from_template", "google_compute_instance_template"
BUCKET, OBJECT = "google_storage_bucket", "google_storage_bucket_object"
LEFT = (
    "google_monitoring_dashboard",
    "google_service_account_iam_member",
    "google_storage_bucket_iam_binding",
    "google_storage_bucket_iam_member",
    OBJECT,
)
DROPPED = ("local_file", "null_resource", "random_id", "random_uuid", "terraform_data", "time_sleep")

# The attributes, beside `id`, that the blueprint cannot tell and that a takeover cannot do without.
NEEDED = {
    VM: ("instance_id",),
    "google_compute_address": ("address",),
    "google_compute_global_address": ("name", "address"),
    "google_filestore_instance": ("name", "tier", "file_shares.capacity_gb", "networks.ip_addresses"),
    "google_lustre_instance": ("instance_id", "capacity_gib", "mount_point"),
    "google_netapp_storage_pool": ("name",),
    "google_netapp_volume": ("mount_options.export_full",),
    "google_service_networking_connection": ("peering",),
    BUCKET: ("name",),
}
