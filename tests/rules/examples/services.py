from tests.rules.examples import Example
from tests.rules.pieces import mount
from tests.support import more_modules as m
from tests.support.blueprints import VPC, blueprint, module

GITHUB = (
    "github.com/GoogleCloudPlatform/cluster-toolkit//modules/file-system/cloud-storage-bucket?ref=v1.51.1"
)


def netapp(rule, blame, failing, passing):
    return Example(rule, blame, blueprint(m.netapp(**failing)), blueprint(m.netapp(**passing)))


def database(**settings):
    return blueprint(
        {"net": module(VPC), "sql": module(m.CLOUD_SQL, ["net"], tier="db-f1-micro", **settings)}
    )


def desktop(project, family):
    image = {"project": project, "family": family}
    return blueprint({"desk": module(m.DESKTOP, install_nvidia_driver=True, instance_image=image)})


EXAMPLES = [
    netapp("netapp-needs-service-access", "pool", {"access": {"service_name": None}}, {}),
    netapp(
        "netapp-service-level",
        "pool",
        {"pool": {"allow_auto_tiering": True, "service_level": "STANDARD"}},
        {"pool": {"allow_auto_tiering": True}},
    ),
    netapp("netapp-volume-size", "volume", {"large_capacity": True}, {}),
    netapp("storage-pool-too-small", "volume", {"capacity_gib": 2049}, {"capacity_gib": 2048}),
    Example("database-unreachable", "sql", database(), database(use_psc_connection=True)),
    Example(
        "desktop-system",
        "desk",
        desktop("rocky-linux-cloud", "rocky-linux-9"),
        desktop("ubuntu-os-cloud", "ubuntu-2204-lts"),
    ),
    Example("backup-controller-shares-nothing", "ctl", m.with_backup(cloudsql=None), m.with_backup()),
    Example(
        "no-shared-home", "ctl", m.with_backup(network_storage=[mount("/var/spool/slurm")]), m.with_backup()
    ),
    Example(
        "module-version-not-fetched",
        "a",
        blueprint({"a": module(GITHUB)}),
        blueprint({"a": module(m.BUCKET)}),
    ),
]
