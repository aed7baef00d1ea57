"""What the modules that can be backed up and restored have in common."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal, Protocol, runtime_checkable

from pydantic import AfterValidator, Field

from components.core.consequences import Counted, Usage
from components.core.findings import ERROR, Invalid, Problem, Rule
from components.core.late import TextInput
from components.core.settings import Settings
from components.core.store_names import StoreNames, key_of, restored_settings
from components.core.types import Count, Positive, Text, matching

WRONG_BACKUP = Rule(
    "wrong-backup",
    ERROR,
    "A disk is restored from a snapshot, and Filestore from a backup of its own or from one in a vault.",
    "Take a link from `hpcstack backup --list --format json`.",
    essential=True,
)


def _divides_a_day(hours: int) -> int:
    if 24 % hours:
        raise Invalid("must be 1, 2, 3, 4, 6, 8, 12 or 24")
    return hours


class BackupSchedule(Settings):
    every_hours: Annotated[Positive, AfterValidator(_divides_a_day)] = Field(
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
    stamp: Text = Field(default="", description="Any text. It tells two stores from one backup apart.")


class ControllerRestore(Restore):
    first_job_id: Count = Field(
        default=1,
        description="The least id of a new job. Ids also go on a million past the backup's, whose jobs are "
        "held. 0 leaves ids and jobs as the backup has them.",
    )


RESTORE_FROM = "A backup that a new module starts from. For one that is deployed, use `hpcstack restore`."
RestoreFrom = Annotated[Restore | None, Field(description=RESTORE_FROM)]


@dataclass(frozen=True)
class Store:
    """A disk or a Filestore instance, through all its restores."""

    kind: Literal["disk", "filestore"]
    project: TextInput
    location: str  # a zone, or a region
    series: str  # its name before any restore
    schedule: BackupSchedule | None
    restore: Restore | None
    ip_range: str | None = None  # of a Filestore instance, unless Google chooses it

    @property
    def names(self) -> StoreNames:
        key = key_of(self.restore.backup, self.restore.stamp) if self.restore else ""
        return StoreNames(self.series, key, self.location)

    def for_the_state(self) -> dict[str, object]:
        """Returns what the module's component notes of it, for `infra.deployed` to read."""
        names, restore = self.names, self.restore
        noted: dict[str, object] = {
            "series": names.series,
            "key": names.key,
            "scheduled": bool(self.schedule),
        }
        if restore:
            first_job_id = restore.first_job_id if isinstance(restore, ControllerRestore) else None
            noted["restored"] = restored_settings(names, restore.backup, first_job_id, self.ip_range)
        return noted

    def usage(self, size: int) -> Iterator[Usage]:
        """One full copy. Backups are compressed, and later ones hold only what has changed."""
        if self.schedule:
            sku = "snapshot" if self.kind == "disk" else "Filestore vault"
            yield Usage(Counted.BACKUP_GB, sku, self.names.region, size, size)

    def problems(self) -> Iterator[Problem]:
        if self.restore and ("/snapshots/" in self.restore.backup) != (self.kind == "disk"):
            message = f"This is no backup of a {'disk' if self.kind == 'disk' else 'Filestore instance'}."
            yield WRONG_BACKUP.at("restore_from", "backup", message=message)


@runtime_checkable
class HasStore(Protocol):
    def store(self, module: str) -> Store | None:
        """Returns the module's store. `module` is the id that names are made from."""


def restored_from(old: object, new: object) -> str | None:
    """Returns the backup's name, if the change between these settings is a restore."""
    before, after = (getattr(settings, "restore_from", None) for settings in (old, new))
    return str(after.backup).rpartition("/")[2] if after and after != before else None
