"""What the modules that can be backed up and restored have in common."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal, Protocol, runtime_checkable

from pydantic import Field

from components.core.consequences import Counted, Usage
from components.core.findings import ERROR, Invalid, Problem, Rule
from components.core.late import TextInput
from components.core.settings import Settings
from components.core.types import Count, Positive, Text, checked, matching, region_of

# On each backup that is not in a vault. Its value is the `series`.
SERIES_LABEL = "hpcstack_backup_of"

WRONG_BACKUP = Rule(
    "wrong-backup",
    ERROR,
    "A disk is restored from a snapshot, and Filestore from a backup of its own or from one in a vault.",
    "Take a link from `hpcstack backup --list --format json`.",
    essential=True,
)


def _divides_a_day(hours: int) -> None:
    if 24 % hours:
        raise Invalid("must be 1, 2, 3, 4, 6, 8, 12 or 24")


class BackupSchedule(Settings):
    every_hours: Annotated[Positive, checked(_divides_a_day)] = Field(
        default=24, description="Hours between backups, and so the most work that a restore can lose."
    )
    start_hour: Annotated[Count, Field(le=23)] = Field(
        default=4, description="The hour, in UTC, in which one of the day's backups starts. Take a quiet one."
    )
    keep_days: Annotated[Positive, Field(le=3650)] = Field(
        default=14, description="How many days each scheduled backup is kept, and billed."
    )

    @property
    def hours(self) -> list[int]:
        return list(range(self.start_hour % self.every_hours, 24, self.every_hours))


class Restore(Settings):
    backup: Annotated[
        Text,
        matching(
            r"projects/[^/\s]+/(global/snapshots|locations/\S+/backups)/[^/\s]+",
            "the link of a snapshot or a backup, from projects/ on",
        ),
    ] = Field(description="The snapshot or backup that the data starts from.")
    stamp: Text = Field(default="", description="Any text. A new one restores the same backup anew.")


RestoreFrom = Annotated[
    Restore | None,
    Field(
        description="Starts from a backup, under a new name. `hpcstack restore` sets it for a deployed "
        "stack; write it yourself for a new one."
    ),
]


@dataclass(frozen=True)
class Store:
    """A disk or a Filestore instance, through all its restores."""

    kind: Literal["disk", "filestore"]
    project: TextInput
    location: str  # a zone, or a region
    series: str  # its name before any restore
    schedule: BackupSchedule | None
    restore: Restore | None

    @property
    def region(self) -> str:
        return self.location if self.location[-1].isdigit() else region_of(self.location)

    @property
    def key(self) -> str:
        """Ends its URN. What a restore makes is a new resource, so the old one stands until it works."""
        return f"/{_digest(self.restore.backup, self.restore.stamp)}" if self.restore else ""

    @property
    def name(self) -> str:
        return _ending(self.series, self.key[1:]) if self.restore else self.series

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

    def usage(self, size: int) -> Iterator[Usage]:
        """One full copy. Backups are compressed, and later ones hold only what has changed."""
        if self.schedule:
            sku = "snapshot" if self.kind == "disk" else "Filestore vault"
            yield Usage(Counted.BACKUP_GB, sku, self.region, size, size)

    def problems(self) -> Iterator[Problem]:
        if self.restore and ("/snapshots/" in self.restore.backup) != (self.kind == "disk"):
            message = f"This is no backup of a {'disk' if self.kind == 'disk' else 'Filestore instance'}."
            yield WRONG_BACKUP.at("restore_from", "backup", message=message)


@runtime_checkable
class HasStore(Protocol):
    def store(self, module: str) -> Store | None:
        """`module` is the id that names are made from."""


def restored_from(old: object, new: object) -> str | None:
    """The backup's name, if the change between these settings is a restore."""
    before, after = (getattr(settings, "restore_from", None) for settings in (old, new))
    return str(after.backup).rpartition("/")[2] if after and after != before else None


def _digest(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:8]


def _ending(name: str, end: str) -> str:
    return f"{name[: 62 - len(end)].rstrip('-')}-{end}"
