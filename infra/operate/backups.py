"""Taking and listing backups."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from components.agent.cloud import compute
from components.agent.cloud.api import COMPUTE, Api, ApiError, Json, seconds
from components.agent.cloud.machine import last_part
from components.agent.cloud.owner import DEPLOYMENT_LABEL
from components.core.backups import SERIES_LABEL, HasStore, Store
from components.core.findings import did_you_mean, listing
from components.core.late import fields_of
from infra.blueprint.checked import CheckedBlueprint, CheckedModule
from infra.operate.live import CannotOperate, plain

_POLL_SECONDS = 5


@dataclass(frozen=True)
class Backup:
    module: str
    name: str
    link: str
    created: str  # in UTC, so that it sorts
    ready: bool


@dataclass(frozen=True)
class Holder:
    module: CheckedModule
    store: Store

    @property
    def project(self) -> str:
        return plain(self.store.project)

    @property
    def labels(self) -> dict[str, str]:
        deployment = fields_of(self.module.settings)["labels"][DEPLOYMENT_LABEL]
        return {DEPLOYMENT_LABEL: plain(deployment), SERIES_LABEL: self.store.series}

    @property
    def region(self) -> str:
        return f"projects/{self.project}/locations/{self.store.region}"


def holders(blueprint: CheckedBlueprint, only: str | None = None) -> list[Holder]:
    found = {
        module.id: Holder(module, store)
        for module in blueprint.modules.values()
        if isinstance(module.settings, HasStore)
        and (store := module.settings.store(module.settings.naming_id or module.id))
    }
    if only and only not in found:
        hint = did_you_mean(only, found) or f"These have: {listing(found) or 'none'}."
        raise CannotOperate(
            f'No module "{only}" has a state disk, a Filestore instance or an NFS disk. {hint}'
        )
    return [found[only]] if only else list(found.values())


def backups_of(api: Api, holder: Holder) -> list[Backup]:
    """The oldest first."""
    found = _snapshots(api, holder) if holder.store.kind == "disk" else _filestore_backups(api, holder)
    return sorted(found, key=lambda backup: backup.created)


def take(api: Api, holder: Holder) -> Backup:
    """Returns once it is whole. It stays until someone deletes it."""
    store, now = holder.store, datetime.now(UTC)
    name = f"{store.series[:47].rstrip('-')}-{now:%Y%m%d-%H%M%S}"
    if store.kind == "disk":
        disk = f"projects/{holder.project}/zones/{store.location}/disks/{store.name}"
        body = {"name": name, "sourceDisk": disk, "labels": holder.labels, "storageLocations": [store.region]}
        collection = f"projects/{holder.project}/global/snapshots"
        compute.finish(api, api.change(COMPUTE, "POST", collection, body))
    else:
        body = {
            "sourceInstance": f"projects/{holder.project}/locations/{store.location}/instances/{store.name}",
            "sourceFileShare": fields_of(holder.module.settings)["filestore_share_name"],
            "labels": holder.labels,
        }
        collection = f"{holder.region}/backups"
        operation = api.call("filestore", "POST", collection, body, backupId=name)
        while not operation.get("done"):
            api.sleep(_POLL_SECONDS)
            operation = api.call("filestore", "GET", operation["name"])
        if error := operation.get("error"):
            raise ApiError(0, "BACKUP_FAILED", error.get("message", ""))
    return _backup(holder, f"{collection}/{name}", now.isoformat(), ready=True)


def _backup(holder: Holder, link: str, created: str, ready: bool) -> Backup:
    time = f"{datetime.fromtimestamp(seconds(created), UTC):%Y-%m-%dT%H:%M:%SZ}"
    return Backup(holder.module.id, last_part(link), link, time, ready)


def _snapshots(api: Api, holder: Holder) -> Iterator[Backup]:
    wanted = " AND ".join(f'(labels.{key} = "{value}")' for key, value in holder.labels.items())
    for each in compute.list_items(api, f"projects/{holder.project}/global/snapshots", filter=wanted):
        yield _backup(
            holder, compute.path_of(each["selfLink"]), each["creationTimestamp"], each["status"] == "READY"
        )


def _items(api: Api, service: str, parent: str, collection: str) -> Iterator[Json]:
    return (
        item for page in api.pages(service, f"{parent}/{collection}") for item in page.get(collection, ())
    )


def _filestore_backups(api: Api, holder: Holder) -> Iterator[Backup]:
    for each in _items(api, "filestore", holder.region, "backups"):
        if holder.labels.items() <= each.get("labels", {}).items():
            yield _backup(holder, each["name"], each["createTime"], each["state"] == "READY")
    vault = getattr(holder.store.schedule, "vault", None)
    for source in _items(api, "backupdr", vault, "dataSources") if vault else ():
        resource = source.get("dataSourceGcpResource", {})
        instance = resource.get("filestoreInstanceDatasourceProperties", {}).get("name", "")
        # A vault may serve other projects. Google may name one by its number, which cannot be told apart.
        project = instance.partition("projects/")[2].partition("/")[0]
        if holder.store.has_had_name(last_part(instance)) and (
            project == holder.project or project.isdigit()
        ):
            for each in _items(api, "backupdr", source["name"], "backups"):
                yield _backup(holder, each["name"], each["createTime"], each["state"] == "ACTIVE")
