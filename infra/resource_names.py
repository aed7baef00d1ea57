"""How a resource is named to a reader."""

from collections.abc import Mapping

from components.cloud_model.values import UNKNOWN, without_secrets

_NAMING_INPUTS = ("name", "namePrefix", "instance", "instanceId", "accountId", "role", "nodeset", "service")
_NOUNS = {
    "compute.Address": "address",
    "compute.Disk": "disk",
    "compute.Firewall": "firewall rule",
    "compute.GlobalAddress": "private service range",
    "compute.Instance": "VM",
    "compute.InstanceTemplate": "node template",
    "compute.Network": "network",
    "compute.Router": "router",
    "compute.RouterNat": "NAT gateway",
    "compute.Subnetwork": "subnet",
    "compute.ResourcePolicy": "policy",
    "filestore.Instance": "Filestore",
    "lustre.Instance": "Managed Lustre",
    "netapp.StoragePool": "NetApp pool",
    "netapp.Volume": "NetApp volume",
    "sql.DatabaseInstance": "Cloud SQL instance",
    "sql.Database": "database",
    "sql.User": "database user",
    "bigquery.Connection": "BigQuery connection",
    "compute.ForwardingRule": "endpoint",
    "secretmanager.Secret": "secret",
    "secretmanager.SecretVersion": "the secret's value",
    "monitoring.Dashboard": "dashboard",
    "serviceaccount.Account": "service account",
    "servicenetworking.Connection": "peering with",
    "storage.Bucket": "bucket",
}
VERBS = {"create": "created", "update": "updated in place", "replace": "recreated", "delete": "deleted"}


def short_type(token: str) -> str:
    _, area, kind = token.split(":")
    return f"{area.removeprefix('dynamic/').partition('/')[0]}.{kind}"


def cloud_name(inputs: Mapping[str, object]) -> str:
    return str(next(filter(None, map(inputs.get, _NAMING_INPUTS)), ""))


def spoken(token: str, inputs: Mapping[str, object]) -> str:
    """Such as "subnet lab-primary". A name that is secret or not yet known is left out."""
    kind, name = short_type(token), cloud_name(without_secrets(inputs)).replace(UNKNOWN, "")
    return f"{_NOUNS.get(kind, kind)} {name}".rstrip(" -")
