"""The settings that make a blueprint describe what Toolkit made: random names, and its own defaults."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from components.slurm.controller.settings import ControllerSettings
from infra.adopt import kinds
from infra.adopt.terraform import Old
from infra.blueprint.checked import CheckedBlueprint, CheckedModule

Read = Callable[[dict[str, Any]], object]

# By module: the type that tells, and how to read each setting from it.
_PINS: dict[str, tuple[str, dict[str, Read]]] = {
    "vpc": ("google_compute_network", {"mtu": lambda found: found["mtu"]}),
    "private-service-access": (
        "google_compute_global_address",
        {"reserved_range_name": lambda found: found["name"], "address": lambda found: found["address"]},
    ),
    "filestore": (
        "google_filestore_instance",
        {
            "name": lambda found: found["name"],
            "filestore_tier": lambda found: found["tier"],
            "size_gb": lambda found: found["file_shares"][0]["capacity_gb"],
        },
    ),
    "managed-lustre": (
        "google_lustre_instance",
        {"name": lambda found: found["instance_id"], "size_gib": lambda found: int(found["capacity_gib"])},
    ),
    "netapp-storage-pool": ("google_netapp_storage_pool", {"pool_name": lambda found: found["name"]}),
    "cloud-storage-bucket": (
        "google_storage_bucket",
        {"name_suffix": lambda found: found["name"].rpartition("-")[2]},
    ),
}


def pins_for(blueprint: CheckedBlueprint, state: Sequence[Old]) -> dict[str, dict[str, object]]:
    """By module id. What the blueprint says itself is never overruled."""
    found = {}
    for module in blueprint.modules.values():
        own = [old for old in state if old.module == module.id]
        pinned = {name: value for name, value in _pins(module, own) if not module.settings.wrote(name)}
        if pinned:
            found[module.id] = pinned
    return found


def _pins(module: CheckedModule, own: list[Old]) -> Iterator[tuple[str, object]]:
    settings = module.settings
    if isinstance(settings, ControllerSettings):
        vms = {old.id: str(old.attributes["instance_id"]) for old in own if old.type == kinds.VM}
        yield "takes_over", {"vms": vms, "templates": [old.id for old in own if old.type == kinds.TEMPLATE]}
        # Toolkit's has the name that ours would get, and lets every node read it.
        yield from (
            ("bucket_name", f"{old.name}-hpcstack") for old in own if old.type == "google_storage_bucket"
        )
        return
    kind, readers = _PINS.get(module.kind.name, ("", {}))
    for old in (old for old in own if old.type == kind):
        for name, read in readers.items():
            if name == "name_suffix" and not getattr(settings, "random_suffix", False):
                continue
            if (value := read(old.attributes)) and value != getattr(settings, name):
                yield name, value
