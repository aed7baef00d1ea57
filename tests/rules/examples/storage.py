from tests.rules.examples import Example, of, on
from tests.rules.pieces import WITH_ACCESS, WITH_EXASCALER, WITH_LUSTRE, WITH_SECOND_NETWORK, key
from tests.support.blueprints import SERVICE_ACCESS, cluster, module

BY_ACCESS = {"connect_mode": "PRIVATE_SERVICE_ACCESS"}
LUSTRE = WITH_LUSTRE["lustre"]


def exported(*ranges):
    return [{"ip_ranges": list(ranges)}]


def lustre_with(**access):
    return cluster(psa=module(SERVICE_ACCESS, ["net"], **access), lustre=LUSTRE)


EXAMPLES = [
    of("storage-zone-outside-region", "home", "zone", "us-east1-b", "us-central1-b"),
    Example(
        "storage-network-mismatch",
        "lustre",
        cluster(**WITH_SECOND_NETWORK, **WITH_ACCESS, lustre=LUSTRE | {"use": ["net2", "psa"]}),
        cluster(**WITH_LUSTRE),
    ),
    of("filestore-default-tier", "home", "filestore_tier", None, "BASIC_HDD"),
    of("filestore-size", "home", "size_gb", 1023, 1024),
    of("filestore-small-size", "home", "size_gb", 1023, 1024, filestore_tier="REGIONAL"),
    of("filestore-share-name", "home", "filestore_share_name", "x" * 17, "x" * 16),
    of("filestore-share-case", "home", "filestore_share_name", "Home", "home"),
    of("filestore-protocol", "home", "filestore_tier", "BASIC_SSD", "ZONAL", protocol="NFS_V4_1"),
    of("filestore-key-tier", "home", "filestore_tier", "BASIC_HDD", "ZONAL", kms_key_name=key()),
    of("storage-key-location", "home", "kms_key_name", key("us-east1"), key(), filestore_tier="ZONAL"),
    of("filestore-mount-version", "home", "mount_options", "vers=4.1", "vers=3"),
    of(
        "filestore-protection-reason",
        "home",
        "deletion_protection",
        {"reason": "x"},
        {"reason": "x", "enabled": True},
    ),
    of("filestore-reserved-range", "home", "reserved_ip_range", "10.1.0.0/28", "10.1.0.0/29"),
    of("filestore-unusable-range", "home", "reserved_ip_range", "172.17.0.0/29", "172.18.0.0/29"),
    of(
        "filestore-range-without-peering",
        "home",
        "private_vpc_connection_peering",
        None,
        "peer",
        reserved_ip_range="mine",
        **BY_ACCESS,
    ),
    on("filestore-shared-vpc", "home", {}, BY_ACCESS, network_id="projects/host/global/networks/shared"),
    of(
        "filestore-export-ranges",
        "home",
        "nfs_export_options",
        exported("10.0.0.0/24", "10.0.0.9"),
        exported("10.0.0.0/24", "10.0.1.9"),
    ),
    of("lustre-size", "lustre", "size_gib", 20000, 18000, WITH_LUSTRE),
    of("lustre-key-region", "lustre", "kms_key", key("us-east1"), key(), WITH_LUSTRE),
    of("lustre-gke-port", "lustre", "gke_support_enabled", True, False, WITH_LUSTRE),
    Example(
        "lustre-needs-service-access", "lustre", cluster(lustre=LUSTRE | {"use": ["net"]}), lustre_with()
    ),
    Example("lustre-service-range", "lustre", lustre_with(prefix_length=24), lustre_with(prefix_length=22)),
    Example("exascaler-substituted", "exa", cluster(**WITH_EXASCALER), cluster(**WITH_LUSTRE)),
    of("exascaler-capacity", "exa", "oss", {"node_count": 6000}, {"node_count": 5000}, WITH_EXASCALER),
    of("exascaler-subnet-address", "exa", "subnetwork_address", "10.0.1.0/24", "10.0.0.0/24", WITH_EXASCALER),
]
