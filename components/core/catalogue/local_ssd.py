"""The Local SSD that Google attaches to some machine types without being asked."""

from fnmatch import fnmatchcase

from components.core.catalogue.shapes import shape
from components.core.catalogue.tables import facts


def bundles_ssd(machine_type: str) -> bool:
    return _sizes(machine_type) is not None


def bundled_ssd_gb(machine_type: str) -> int | None:
    """Of all its disks together. None if it has none, or if the size is not known."""
    known = shape(machine_type)
    return (_sizes(machine_type) or {}).get(str(known.vcpus)) if known else None


def _sizes(machine_type: str) -> dict[str, int] | None:
    if "nolssd" in machine_type.split("-"):
        return None
    table = facts()["bundled_ssd"]
    return next((sizes for pattern, sizes in table.items() if fnmatchcase(machine_type, pattern)), None)
