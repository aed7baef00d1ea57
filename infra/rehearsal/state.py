"""What a stack holds: from an earlier rehearsal, or from `pulumi stack export`."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from components.cloud_model import lifecycle, links
from components.cloud_model.inventory import Inventory, Record
from components.cloud_model.naming import DEFAULTS, name_of
from components.cloud_model.table import resource_type
from components.cloud_model.values import Properties, child, is_secret, reveal
from infra.recording import Registration


@dataclass(frozen=True, eq=False)
class Existing(Registration):
    id: str = ""
    outputs: Properties = field(default_factory=dict)
    # The three ways in which a stored resource differs from one that was just rehearsed.
    stored: bool = False
    gone: bool = False  # an interrupted `up` deleted it, and has yet to make its replacement
    superseded: bool = False  # an interrupted `up` made its replacement, and has yet to delete it

    @cached_property
    def record(self) -> Record:
        return lifecycle.record_of(self.urn, self.id, self.outputs)


def stored_resources(export: Properties) -> Iterator[Existing]:
    """The resources of the blueprint's modules. Those that a user's own program adds are left out."""
    modules: dict[str, str | None] = {}
    for entry in (export["deployment"] or {}).get("resources") or []:
        inputs, parent = entry.get("inputs") or {}, entry.get("parent", "")
        own = inputs.get("module") if entry["type"].startswith("hpcstack:") else None
        module = modules[entry["urn"]] = own or modules.get(parent)
        # A program may make one of our components the parent of its own resource; ours carry its name.
        if module and entry["custom"] and f"{name_of(entry['urn'])}/".startswith(f"{name_of(parent)}/"):
            sources = entry.get("propertyDependencies") or {}
            yield Existing(
                urn=entry["urn"],
                type=entry["type"],
                custom=True,
                parent=parent,
                module=module,
                inputs=_as_registered(inputs, resource_type(entry["type"]).auto_named),
                depends_on=tuple(entry.get("dependencies") or ()),
                input_sources={name: tuple(urns or ()) for name, urns in sources.items()},
                protect=entry.get("protect", False),
                retain_on_delete=entry.get("retainOnDelete", False),
                id=entry.get("id", ""),
                outputs=entry.get("outputs") or {},
                stored=True,
                gone=entry.get("pendingReplacement", False),
                superseded=entry.get("delete", False),
            )


def _as_registered(value: Any, auto_named: str | None = None) -> Any:
    """Without the defaults that the provider wrote into the inputs. A name that it chose stays."""
    if isinstance(value, list):
        return [_as_registered(item) for item in value]
    if not isinstance(value, dict):
        return value
    filled = set(value.get(DEFAULTS, ()))
    dropped = {DEFAULTS, *filled} - {auto_named}
    given = {key: _as_registered(item) for key, item in value.items() if key not in dropped}
    return given | ({DEFAULTS: [auto_named]} if auto_named in filled else {})


def comparable(old: Existing, new: Existing) -> Existing:
    """A stored resource, taken as unchanged wherever the state cannot tell that it changes."""
    if not old.stored:
        return old
    inputs = _aligned(old.inputs, new.inputs)
    if not _is_encrypted_anywhere(old.outputs):
        return replace(old, inputs=inputs)
    _, modelled = lifecycle.created(Inventory(), old.urn, inputs)
    return replace(old, inputs=inputs, outputs=_aligned(old.outputs, modelled, respelt=False))


def _aligned(old: Any, new: Any, respelt: bool = True) -> Any:
    if is_secret(old):
        # It stays encrypted, since a passphrase that was typed at Pulumi's prompt never reaches us.
        return new
    if isinstance(old, dict):
        aligned = {key: _aligned(item, child(_unwrapped(new), key), respelt) for key, item in old.items()}
        return {key: item for key, item in aligned.items() if item is not None}
    if isinstance(old, list):
        return [_aligned(item, child(_unwrapped(new), index), respelt) for index, item in enumerate(old)]
    return new if respelt and _is_respelt(old, reveal(new)) else old


def _unwrapped(value: Any) -> Any:
    return value["value"] if is_secret(value) else value


def _is_respelt(old: object, new: object) -> bool:
    """`pulumi refresh` rewrites an input as Google spells it, such as a name as its whole link."""
    if not (isinstance(old, str) and isinstance(new, str)):
        return False
    is_image_of_family = old.startswith(links.COMPUTE_API) and "/global/images/" in old and "family/" in new
    return is_image_of_family or links.name_one_thing(old, new)


def _is_encrypted_anywhere(value: Any) -> bool:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return is_secret(value) or any(map(_is_encrypted_anywhere, items))
