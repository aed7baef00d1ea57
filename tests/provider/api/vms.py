"""Instances and their templates."""

import re

from components.cloud_model.links import project_number
from tests.provider.api import disks, links
from tests.provider.api.store import fingerprint, last, require

# What comes built in, for the machine types of our examples. It is apart from the catalogue, to check it.
_LOCAL_SSDS = {
    "a2-ultragpu-1g": (1, 375),
    "a3-highgpu-8g": (16, 375),
    "a4-highgpu-8g": (32, 375),
    "c3-standard-4-lssd": (1, 375),
    "c3d-standard-8-lssd": (1, 375),
    "c4a-standard-8-lssd": (2, 375),
    "z3-highmem-8-highlssd": (1, 3000),
    "z3-highmem-88": (12, 3000),
}
_GPUS = {
    "a2-highgpu-1g": ("nvidia-tesla-a100", 1),
    "a2-ultragpu-1g": ("nvidia-a100-80gb", 1),
    "a3-highgpu-8g": ("nvidia-h100-80gb", 8),
    "a4-highgpu-8g": ("nvidia-b200", 8),
    "g2-standard-8": ("nvidia-l4", 1),
}
_SHIELDED = {"enableSecureBoot": False, "enableVtpm": True, "enableIntegrityMonitoring": True}


def template(store, path, body):
    properties = _shared(body["properties"])
    for index, disk in enumerate(properties["disks"]):
        defaults = {"deviceName": f"persistent-disk-{index}", "mode": "READ_WRITE", "type": "PERSISTENT"}
        disk |= defaults | disk | {"index": index}
    for index, nic in enumerate(properties["networkInterfaces"]):
        _interface(store, path, nic, index)
    return body


def instance(store, path, body):
    machine_type, zone = last(body["machineType"]), links.scope(path)
    if machine_type in _GPUS:
        kind, count = _GPUS[machine_type]
        body.setdefault("guestAccelerators", [{"acceleratorType": kind, "acceleratorCount": count}])
    _shared(body)
    for gpus in body.get("guestAccelerators", ()):
        gpus["acceleratorType"] = f"{links.API}{zone}/acceleratorTypes/{last(gpus['acceleratorType'])}"
    for account in body.get("serviceAccounts", ()):
        if account.get("email", "default") == "default":
            account["email"] = f"{project_number(path.split('/')[1])}-compute@developer.gserviceaccount.com"
    for index, nic in enumerate(body["networkInterfaces"]):
        _interface(store, path, nic, index)
        nic |= {"stackType": "IPV4_ONLY", "networkIP": store.address("10.0")} | nic
        for access in nic.get("accessConfigs", ()):
            access.setdefault("natIP", store.address("34.2"))
    if "resourcePolicies" in body:
        body["resourcePolicies"] = [
            links.existing(store, p, path)["selfLink"] for p in body["resourcePolicies"]
        ]
    _attach_disks(store, path, body["disks"], machine_type)
    body["tags"] = body.get("tags", {}) | {"fingerprint": fingerprint(body.get("tags"))}
    filled = {
        "machineType": links.full(body["machineType"], path),
        "status": "RUNNING",
        "cpuPlatform": "Intel",
    }
    return {"shieldedInstanceConfig": _SHIELDED} | body | filled


def _shared(vm):
    defaults = {"automaticRestart": True, "onHostMaintenance": "MIGRATE", "preemptible": False}
    asked = vm["scheduling"] = defaults | vm.get("scheduling", {})
    model, stops = asked.get("provisioningModel"), asked["onHostMaintenance"] == "TERMINATE"
    if asked["preemptible"]:
        require(model in (None, "SPOT"), "For preemptible, only allowed provisioning_model value is SPOT")
        require(not asked["automaticRestart"], "preemptible must be false when AutomaticRestart is true")
        require(stops, "preemptible must be false when OnHostMaintenance isn't TERMINATE")
    elif last(vm["machineType"]).startswith("e2-"):
        require(not stops, "e2 instances do not support TERMINATE unless they are preemptible")
    require(stops or not vm.get("guestAccelerators"), "Instances with GPUs do not support live migration")
    if asked.setdefault("provisioningModel", "STANDARD") == "SPOT":
        require(asked["preemptible"], "A Spot VM must be preemptible")
        asked.setdefault("instanceTerminationAction", "STOP")
    elif asked["provisioningModel"] == "STANDARD" and "maxRunDuration" not in asked:
        require("instanceTerminationAction" not in asked, "A standard VM has no termination action")
    metadata = vm.setdefault("metadata", {})
    for item in metadata.get("items", ()):
        require(len(item.setdefault("value", "").encode()) <= 256 * 1024, f"{item['key']} is too large")
    metadata["fingerprint"] = fingerprint(metadata)
    return vm


def _interface(store, path, nic, index):
    if "subnetwork" in nic:
        subnet = links.existing(store, nic["subnetwork"], path)
        nic |= {"subnetwork": subnet["selfLink"], "network": subnet["network"]}
    else:
        nic["network"] = links.existing(store, nic["network"], path)["selfLink"]
        if zone := re.search(r"/zones/([^/]+)-\w/", path):
            nic["subnetwork"] = links.full(f"regions/{zone[1]}/subnetworks/{last(nic['network'])}", path)
    nic["name"] = f"nic{index}"
    for access in nic.get("accessConfigs", ()):
        access |= {"name": "external-nat", "networkTier": "PREMIUM"} | access
    for alias in nic.get("aliasIpRanges", ()):
        if alias["ipCidrRange"].startswith("/") and "/instances/" in path:
            alias["ipCidrRange"] = f"10.20.0.0{alias['ipCidrRange']}"


def _attach_disks(store, path, attached, machine_type):
    local = [disk for disk in attached if disk.get("type") == "SCRATCH"]
    if machine_type in _LOCAL_SSDS:
        count, size = _LOCAL_SSDS[machine_type]
        require(len(local) in (0, count), f"{machine_type} has exactly {count} Local SSDs")
        if not local:
            local = [{"type": "SCRATCH", "interface": "NVME", "autoDelete": True} for _ in range(count)]
            attached += local
        for disk in local:
            disk["diskSizeGb"] = str(size)
    for index, disk in enumerate(local):
        disk |= {"deviceName": f"local-ssd-{index}", "diskSizeGb": "375"} | disk
    for index, disk in enumerate(attached):
        asked = disk.pop("initializeParams", {})
        if disk.get("boot"):
            disk["source"] = _boot_disk(store, path, asked, disk.get("diskEncryptionKey"))
        if "source" in disk:
            source = links.existing(store, disk["source"], path)
            disk |= {key: source[key] for key in ("diskEncryptionKey", "guestOsFeatures") if key in source}
            disk |= {"source": source["selfLink"], "diskSizeGb": source["sizeGb"], "type": "PERSISTENT"}
        disk |= {"deviceName": f"persistent-disk-{index}", "mode": "READ_WRITE", "interface": "SCSI"} | disk


def _boot_disk(store, vm_path, asked, key):
    path = vm_path.replace("/instances/", "/disks/")
    names = {"diskType": "type", "diskSizeGb": "sizeGb", "sourceImage": "sourceImage", "labels": "labels"}
    body = {name: asked[given] for given, name in names.items() if given in asked} | {"name": last(path)}
    body |= {"diskEncryptionKey": key} if key else {}
    return links.insert(store, path, disks.disk(store, path, body))["selfLink"]
