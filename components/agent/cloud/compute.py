"""Compute Engine's VMs and operations."""

from __future__ import annotations

from typing import Iterable, Iterator

from .api import COMPUTE, Api, Json, each, seconds
from .errors import ApiError, operation_error, partial_listing
from .machine import Listing, Machine, last_part
from .owner import CLUSTER_LABEL, TEMPLATE_LABEL, Owner

BULK_LIMIT = 5000
# A VM that is being deleted is STOPPING.
HALTED = frozenset({"DEPROVISIONING", "STOPPING", "STOPPED", "SUSPENDING", "SUSPENDED", "TERMINATED"})

# Whole VMs, with their start-up scripts, would make a large cluster's listing tens of megabytes.
_VM_FIELDS = (
    "items/*/instances(id,name,status,labels,creationTimestamp,resourcePolicies,networkInterfaces/subnetwork,"
    "resourceStatus/physicalHostTopology),items/*/warning,nextPageToken,unreachables,warning"
)
_NO_GUEST_ATTRIBUTES = (
    "VMs report through guest attributes, which the organization policy compute.disableGuestAttributesAccess "
    "turns off. Have it lifted for this project. Or set hpcstack:wait_for_ready: false, and `up` ends "
    "without learning whether the VMs work; an image cannot be built that way."
)


def path_of(link: str) -> str:
    return link[link.index("projects/") :]


def subnet_range(api: Api, self_link: str) -> str:
    return str(api.call(COMPUTE, "GET", path_of(self_link))["ipCidrRange"])


def guest_attribute(api: Api, project: str, zone: str, instance: str, key: str) -> str | None:
    """`key` includes its namespace. None until the VM has set it."""
    path = f"projects/{project}/zones/{zone}/instances/{instance}/getGuestAttributes"
    try:
        reply = api.call(COMPUTE, "GET", path, queryPath=key)
    except ApiError as error:
        if error.status == 404:
            return None
        if error.status == 412:
            raise ApiError(error.status, error.reason, f"{error.message} {_NO_GUEST_ATTRIBUTES}") from None
        raise
    items = reply.get("queryValue", {}).get("items", ())
    return next((item.get("value") for item in items if f"{item['namespace']}/{item['key']}" == key), None)


def list_vms(api: Api, project: str, owner: Owner, region: str | None = None) -> Listing:
    """Whole for the region, or for the project, or else an ApiError."""
    listing = Listing()
    for zone, vm in labelled_vms(api, project, owner.cluster, region):
        labels, subnet = vm.get("labels", {}), first_subnet(vm)
        listing.has_namesake |= owner.is_stranger(labels, subnet)
        if (nodeset := owner.nodeset_of(vm["name"], labels)) and (
            not region or zone.startswith(f"{region}-")
        ):
            path = f"projects/{project}/zones/{zone}/instances/{vm['id']}"
            policies = tuple(map(path_of, vm.get("resourcePolicies", ())))
            created = seconds(vm["creationTimestamp"])
            listing.add(
                Machine(
                    vm["name"],
                    nodeset,
                    zone,
                    path,
                    vm["status"],
                    created,
                    policies,
                    labels.get(TEMPLATE_LABEL, ""),
                    _place(vm.get("resourceStatus", {}).get("physicalHostTopology", {})),
                ),
                owner,
                labels,
                subnet,
            )
    return listing


def _place(host: Json) -> tuple[str, ...]:
    return (f"{host.get('cluster')}/{host['block']}", host.get("subblock", "")) if host.get("block") else ()


def first_subnet(properties: Json) -> str:
    """Of a VM or a template."""
    return str((properties.get("networkInterfaces") or [{}])[0].get("subnetwork", ""))


def labelled_vms(api: Api, project: str, cluster: str, region: str | None) -> Iterator[tuple[str, Json]]:
    """Each VM in the project with the cluster's name as its label, and its zone. `region` must answer."""

    def wanted(scope: str) -> bool:
        place = last_part(scope)
        return region is None or place in (region, "global") or place.startswith(f"{region}-")

    path = f"projects/{project}/aggregated/instances"
    for page in api.pages(COMPUTE, path, filter=f'labels.{CLUSTER_LABEL} = "{cluster}"', fields=_VM_FIELDS):
        _require_whole({**page, "unreachables": list(filter(wanted, page.get("unreachables", ())))})
        for scope, found in page.get("items", {}).items():
            if wanted(scope):
                _require_whole(found)
            yield from ((last_part(scope), vm) for vm in found.get("instances", ()))


def list_items(api: Api, path: str, **query: str) -> list[Json]:
    items = []
    for page in api.pages(COMPUTE, path, **query):
        _require_whole(page)
        items += page.get("items", ())
    return items


def _require_whole(listing: Json) -> None:
    if listing.get("unreachables"):
        raise partial_listing(", ".join(listing["unreachables"]) + " did not answer.")
    warning = listing.get("warning")
    if warning and warning.get("code") != "NO_RESULTS_ON_PAGE":
        raise partial_listing(f"{warning.get('code')} {warning.get('message', '')}")


def wait(api: Api, operation: Json) -> Json:
    """The operation once it has ended, well or not."""
    path = f"{path_of(operation['selfLink'])}/wait"
    while operation["status"] != "DONE":
        operation = api.call(COMPUTE, "POST", path)
        if operation["status"] != "DONE":
            # A busy server may answer at once.
            api.sleep(1)
    return operation


def finish(api: Api, operation: Json) -> None:
    if error := operation_error(wait(api, operation)):
        raise error


def finish_all(
    api: Api, started: Iterable[Json | ApiError], harmless: int | None = None
) -> list[ApiError | None]:
    """The outcome of each request, where failing with the status `harmless` is success."""
    outcomes = each(lambda one: one if isinstance(one, ApiError) else finish(api, one), started)
    return [error if error and error.status != harmless else None for error in outcomes]


def delete(api: Api, paths: Iterable[str], *, until_gone: bool) -> list[ApiError | None]:
    """Each resource's failure, if any. All are asked to go before any is waited for."""
    started = each(lambda path: api.change(COMPUTE, "DELETE", path), paths)
    if until_gone:
        return finish_all(api, started, harmless=404)
    return [one if isinstance(one, ApiError) and one.status != 404 else None for one in started]


def insert_errors(api: Api, project: str, bulk: Json) -> dict[str, ApiError]:
    """By VM name. A bulkInsert that made enough VMs has no error: each VM's own operation has."""
    errors = {}
    for location, status in bulk_status(bulk).items():
        if status.get("createdVmCount", 0) == status.get("targetVmCount"):
            continue
        path = f"projects/{project}/zones/{last_part(location)}/operations"
        for operation in list_items(api, path, filter=f'operationGroupId = "{bulk["operationGroupId"]}"'):
            if operation["operationType"] == "insert" and (error := operation_error(operation)):
                errors[last_part(operation["targetLink"])] = error
    return errors


def bulk_status(bulk: Json) -> dict[str, Json]:
    return dict(bulk.get("instancesBulkInsertOperationMetadata", {}).get("perLocationStatus", {}))
