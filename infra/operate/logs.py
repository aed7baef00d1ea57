"""A VM's logs, from wherever they still are."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial

from components.agent.cloud.api import COMPUTE, ApiError, Json
from components.agent.host.logs import AGENT_LOG
from infra.operate.live import CannotOperate, Live, Vm, as_root, ask_controller

# As long as Cloud Logging keeps them by default.
_KEPT = timedelta(days=30)
_MOST_PAGES = 20


def logs_of(live: Live, name: str, lines: int) -> Iterator[dict[str, str]]:
    """One source that cannot be read does not hide the others."""
    vm = next((vm for vm in live.vms if vm.name == name and vm.status == "RUNNING"), None)
    sources: dict[str, Callable[[], str]] = {}
    for cluster in live.clusters:
        if name.startswith(tuple(f"{cluster.cluster_name}-{n.short_name}-" for n in cluster.all_nodesets)):
            sources["Its last failed boot"] = partial(ask_controller, cluster, "boot_failure", name)
    if vm:
        sources["Serial console"] = partial(_serial, live, vm)
        tail = ("sh", "-c", f"! test -f {AGENT_LOG} || tail -n {lines} {AGENT_LOG}")
        sources["Agent"] = partial(as_root, vm.project, vm.zone, name, *tail)
    else:
        sources["Cloud Logging"] = partial(_shipped, live, name, lines)
    for source, read in sources.items():
        try:
            if text := read():
                yield {"source": source, "text": "\n".join(text.splitlines()[-lines:]), "error": ""}
        except (ApiError, CannotOperate) as error:
            yield {"source": source, "text": "", "error": str(error)}


def _serial(live: Live, vm: Vm) -> str:
    return str(live.api.call(COMPUTE, "GET", f"{vm.path}/serialPort").get("contents", ""))


def _shipped(live: Live, name: str, lines: int) -> str:
    since = f"{datetime.now(UTC) - _KEPT:%Y-%m-%dT%H:%M:%SZ}"
    request: Json = {
        "resourceNames": sorted({f"projects/{project}" for project, _ in live.places}),
        "filter": f'labels."compute.googleapis.com/resource_name"="{name}" AND timestamp>="{since}"',
        "orderBy": "timestamp desc",
        "pageSize": min(lines, 1000),
    }
    entries: list[Json] = []
    # A page may be empty while the search goes on.
    for _ in range(_MOST_PAGES):
        page = live.api.call("logging", "POST", "entries:list", request)
        entries += page.get("entries", ())
        if len(entries) >= lines or not page.get("nextPageToken"):
            break
        request["pageToken"] = page["nextPageToken"]
    return "\n".join(
        f"{each['timestamp']} {each.get('textPayload') or each.get('jsonPayload', {}).get('message', '')}"
        for each in reversed(entries)
    )
