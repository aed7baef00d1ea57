"""`judge(resources)`: what Google's provider has against planned resources."""

import copy
import json
from dataclasses import dataclass

from components.cloud_model.table import DYNAMIC_TYPES
from components.cloud_model.values import slots
from tests.provider import tofu
from tests.provider.translation import NoCounterpart, translate


@dataclass(frozen=True)
class Unjudged:
    """A type, one of its inputs by dotted path, or only one value of that input."""

    type: str
    path: str | None = None
    value: object = None

    def slots_in(self, inputs):
        found = [(holder, key) for holder, key in slots(inputs, self.path) if key in holder]
        return [(holder, key) for holder, key in found if self.value in (None, holder[key])]

    def covers(self, resource):
        return resource["type"] == self.type and (not self.path or bool(self.slots_in(resource["inputs"])))


# What the provider cannot judge. A test fails for an entry that it accepts.
UNJUDGED = (
    *map(Unjudged, DYNAMIC_TYPES),
    # Only in the beta provider, which is the one that pulumi-gcp wraps.
    Unjudged("gcp:compute/resourcePolicy:ResourcePolicy", "groupPlacementPolicy.maxDistance"),
)


@dataclass(frozen=True)
class Complaint:
    urn: str
    message: str


def judge(resources, unjudged=UNJUDGED):
    """Takes resources as `tests.support.blueprints.plan` gives them. A call takes seconds: pass many."""
    complaints, urns = [], {}
    for resource in judgeable(resources, unjudged):
        try:
            kind, body = translate(resource["type"], resource["inputs"])
        except NoCounterpart as error:
            complaints.append(Complaint(resource["urn"], str(error)))
        else:
            urns.setdefault((kind, json.dumps(body, sort_keys=True)), []).append(resource["urn"])
    addresses = {f"{kind}.r{index}": (kind, body) for index, (kind, body) in enumerate(urns)}
    plan = tofu.plan({address: json.loads(body) for address, (_, body) in addresses.items()})
    for address, messages in plan.errors.items():
        complaints += [Complaint(urn, message) for urn in urns[addresses[address]] for message in messages]
    return complaints


def judgeable(resources, unjudged=UNJUDGED):
    """Copies of the resources, without what cannot be judged."""
    for resource in copy.deepcopy(resources):
        entries = [entry for entry in unjudged if entry.covers(resource)]
        if all(entry.path for entry in entries):
            for entry in entries:
                for holder, key in entry.slots_in(resource["inputs"]):
                    del holder[key]
            yield resource
