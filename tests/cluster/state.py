"""Reads a stack's state, and gives its resources the form that Google's APIs return."""

import json
from typing import NamedTuple

from components.cloud_model.links import project_number

_SECRET = "4dabf18193072939515e22adb298388d"


class Resource(NamedTuple):
    kind: str  # such as compute/instance, or Readiness
    id: str
    values: dict


def resources(exported):
    """By URN, each after those that it depends on."""
    state = json.loads(exported, object_hook=lambda v: json.loads(v["plaintext"]) if _SECRET in v else v)
    return {
        r["urn"]: Resource(
            r["type"].split(":")[1 if r["type"].startswith("gcp:") else 2], r["id"], r["outputs"]
        )
        for r in state["deployment"].get("resources") or []
        if r.get("custom") and not r["type"].startswith("pulumi:")
    }


def default_account(project):
    return f"{project_number(project)}-compute@developer.gserviceaccount.com"


def properties(values):
    """What an instance and a template have in common."""
    account = values.get("serviceAccount", {})
    email = account.get("email") or default_account(values["project"])
    return {
        "machineType": values["machineType"],
        "labels": values.get("labels", {}),
        "metadata": {"items": [{"key": k, "value": v} for k, v in values.get("metadata", {}).items()]},
        "serviceAccounts": [{"email": email, "scopes": account["scopes"]}] if account else [],
        "scheduling": values.get("scheduling", {}),
        "guestAccelerators": [
            {"acceleratorType": gpus["type"], "acceleratorCount": gpus["count"]}
            for gpus in values.get("guestAccelerators", [])
        ],
        "networkInterfaces": [
            {"subnetwork": nic["subnetwork"]}
            | ({"networkIP": nic["networkIp"]} if "networkIp" in nic else {})
            for nic in values["networkInterfaces"]
        ],
        "tags": {"items": values.get("tags", [])},
        "disks": [{"boot": True, "initializeParams": {"sourceImage": _image(values)}}]
        + [
            {"source": disk["source"], "deviceName": disk["deviceName"]}
            for disk in values.get("attachedDisks", [])
        ],
    }


def _image(values):
    return (
        values["disks"][0]["sourceImage"]
        if "disks" in values
        else values["bootDisk"]["initializeParams"]["image"]
    )


def share(resource):
    """What a client mounts, if the resource is a file system."""
    values = resource.values
    if resource.kind == "filestore/instance":
        return f"{values['networks'][0]['ipAddresses'][0]}:/{values['fileShares']['name']}"
    return {"lustre/instance": values.get("mountPoint"), "storage/bucket": values.get("name")}.get(
        resource.kind
    )
