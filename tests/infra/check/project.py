"""A project as Google's APIs show it, in which any blueprint can be deployed until a test changes it."""

import re

from components.core.catalogue.tables import facts
from infra.check.needs import BY_MODULE
from tests.cluster.fake.store import Refusal

APIS = sorted({need.api for needs in BY_MODULE.values() for need in needs})
PAGE = 2


def page(items, query):
    start = int(query.get("pageToken", 0))
    more = {"nextPageToken": str(start + PAGE)} if start + PAGE < len(items) else {}
    return items[start : start + PAGE], more


class LiveProject:
    """`absent` and `refused` are patterns of paths. `replies` adds fields to the reply of a method."""

    def __init__(
        self,
        *,
        absent=(),
        refused=(),
        off=(),
        lacks=(),
        quotas=(),
        policies=(),
        replies=(),
        held=(),
        state="ACTIVE",
    ):
        self.state = state
        self.absent, self.refused, self.off, self.lacks, self.held = absent, refused, off, lacks, dict(held)
        self.quotas, self.policies, self.replies = dict(quotas), dict(policies), dict(replies)

    def answer(self, method, path, query, body):
        name = ".".join(method.split(".")[-2:])
        is_absent = any(re.search(pattern, path) for pattern in self.absent)
        # Resource Manager does not say whether a project exists.
        if any(re.search(each, f"{method} {path}") for each in self.refused) or (
            is_absent and method.startswith("cloudresourcemanager")
        ):
            raise Refusal(403, "forbidden", "The caller does not have permission")
        if is_absent:
            raise Refusal(404, "notFound", f"The resource '{path}' was not found")
        return self._usual(method, name, path, query, body) | self.replies.get(
            method, self.replies.get(name, {})
        )

    def _usual(self, method, name, path, query, body):
        if method == "cloudresourcemanager.projects.get":
            return {"lifecycleState": self.state}
        if name in ("projects.get", "regions.get"):
            regional = {*facts()["quota_metric"].values(), "PREEMPTIBLE_CPUS"}
            metrics = regional if name == "regions.get" else {"CPUS_ALL_REGIONS", "GPUS_ALL_REGIONS"}
            amounts = dict.fromkeys(metrics, (1e9, 0)) | {"PREEMPTIBLE_CPUS": (0, 0)} | self.quotas
            return {
                "quotas": [{"metric": m, "limit": amounts[m][0], "usage": amounts[m][1]} for m in metrics]
            }
        if name == "services.list":
            assert int(query["pageSize"]) <= 200
            names, more = page([api for api in APIS if api not in self.off], query)
            return {
                "services": [{"name": f"projects/1/services/{api}.googleapis.com"} for api in names]
            } | more
        if name == "zones.list":
            zones, more = page([f"us-central1-{letter}" for letter in "fcba"], query)
            return {"items": [{"name": zone} for zone in zones]} | more
        if name.endswith("aggregatedList"):
            kind, label = name.partition(".")[0], re.fullmatch(r'labels\.(\w+) = "(.+)"', query["filter"])
            items, more = page(
                [x for x in self.held.get(kind, ()) if x["labels"][label[1]] == label[2]], query
            )
            return {"items": {"zones/us-central1-a": {kind: items}, "zones/us-east1-b": {}}} | more
        if name == "projects.testIamPermissions":
            assert len(body["permissions"]) <= 100
            granted = [each for each in body["permissions"] if not each.startswith(tuple(self.lacks))]
            return {"permissions": granted} if granted else {}
        if name == "projects.getEffectiveOrgPolicy":
            return body | self.policies.get(body["constraint"].partition(".")[2], {})
        return {
            "projects.getBillingInfo": {"billingEnabled": True},
            "cryptoKeys.get": {"primary": {"state": "ENABLED"}},
            "subnetworks.get": {"network": "global/networks/default"},
        }.get(name, {"name": path.rpartition("/")[2]})
