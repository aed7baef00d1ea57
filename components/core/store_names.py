"""The names of a disk or a Filestore instance through all its restores, and of its backup schedules."""

import hashlib
import re
from dataclasses import dataclass

# On each backup that is not in a vault. Its value is the `series`.
SERIES_LABEL = "hpcstack_backup_of"
# A VM is replaced when this entry of its metadata changes. A store's key ends that of its VM.
MADE_FOR = "hpcstack-made-for"
# The entry of a restored controller's metadata that has its agent hold the jobs and move their ids on.
RESTORED = "hpcstack-restored"
# Pulumi's name for a restored store ends with this.
URN_ENDING = re.compile(r"/([0-9a-f]{8})$")
_STAMP = re.compile(r"restore-([0-9a-f]{8})")


@dataclass(frozen=True)
class StoreNames:
    series: str  # the store's name before any restore
    key: str  # tells one restore from another; blank before the first
    location: str  # a zone, or a region

    @property
    def is_regional(self) -> bool:
        return self.location[-1].isdigit()

    @property
    def region(self) -> str:
        return self.location if self.is_regional else self.location.rpartition("-")[0]

    @property
    def urn_ending(self) -> str:
        """What a restore makes is a new resource, so that the old one stays."""
        return f"/{self.key}" if self.key else ""

    @property
    def name(self) -> str:
        return _ending(self.series, self.key) if self.key else self.series

    def has_had_name(self, name: str) -> bool:
        return name == self.series or bool(
            re.fullmatch("[0-9a-f]{8}", name[-8:]) and name == _ending(self.series, name[-8:])
        )

    @property
    def schedule_name(self) -> str:
        """Schedules are regional, and clusters of one name may be in two zones of a region."""
        return _ending(self.name, _digest(self.name, self.location))

    def plan_name(self, vault: str) -> str:
        """Another vault takes another plan, which must exist before the old one can go."""
        return _ending(self.name, _digest(self.name, self.location, vault))


def key_of(backup: str, stamp: str) -> str:
    """Returns the key of the store that a `restore_from` setting makes."""
    return found[1] if (found := _STAMP.fullmatch(stamp)) else _digest(backup, stamp)


def restored_settings(
    names: StoreNames, backup: str, first_job_id: int | None, ip_range: str | None
) -> dict[str, object]:
    """Returns the settings that make a module describe the store that a restore gave it.

    Only a controller has a `first_job_id`.
    """
    jobs = {} if first_job_id is None else {"first_job_id": first_job_id}
    restore = {"backup": backup, "stamp": f"restore-{names.key}", **jobs}
    zone = {} if names.is_regional else {"zone": names.location}
    return {"restore_from": restore, **zone, **({"reserved_ip_range": ip_range} if ip_range else {})}


def restored_mark(names: StoreNames, first_job_id: int) -> str:
    """Returns the value of the metadata entry `RESTORED`."""
    return f"{names.key} {first_job_id}"


def _digest(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:8]


def _ending(name: str, end: str) -> str:
    return f"{name[: 62 - len(end)].rstrip('-')}-{end}"
