"""The resources of Terraform's state files, which are only ever read."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError


class UnreadableState(Exception):
    """The message names the file, and quotes nothing of it."""


class _Instance(BaseModel):
    index_key: str | int | None = None
    schema_version: int = 0
    attributes: dict[str, Any]
    sensitive_attributes: list[list[dict[str, Any]]] = []
    status: str | None = None
    deposed: str | None = None


class _Resource(BaseModel):
    module: str = ""
    mode: str
    type: str
    name: str
    instances: list[_Instance]


class _State(BaseModel):
    version: Literal[4]
    resources: list[_Resource]


@dataclass(frozen=True, eq=False)
class Old:
    address: str
    type: str
    attributes: dict[str, Any]  # without the sensitive ones
    schema_version: int
    is_half_made: bool

    @property
    def module(self) -> str:
        """Toolkit names each Terraform module after its id in the blueprint."""
        return match[1] if (match := re.match(r"module\.([-\w]+)", self.address)) else ""

    @property
    def id(self) -> str:
        return str(self.attributes.get("id", ""))

    @property
    def name(self) -> str:
        return str(
            next(filter(None, map(self.attributes.get, ("role", "account_id", "name", "service"))), self.id)
        )


def read(paths: Sequence[Path]) -> list[Old]:
    return list({(old.address, old.id): old for path in paths for old in _resources(path)}.values())


def _resources(path: Path) -> Iterator[Old]:
    try:
        state = _State.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except (ValidationError, UnicodeDecodeError):
        raise UnreadableState(
            f"{path} is not a Terraform state of version 4, in UTF-8. `terraform state pull` prints one."
        ) from None
    for resource in (each for each in state.resources if each.mode == "managed"):
        for instance in resource.instances:
            key = instance.index_key
            index = "" if key is None else f'["{key}"]' if isinstance(key, str) else f"[{key}]"
            for steps in instance.sensitive_attributes:
                _blank(instance.attributes, [step["value"] for step in steps])
            address = ".".join(filter(None, (resource.module, resource.type, resource.name + index)))
            is_half_made = bool(instance.status or instance.deposed)
            yield Old(address, resource.type, instance.attributes, instance.schema_version, is_half_made)


def _blank(value: Any, steps: list[Any]) -> None:
    """An index is written as {"value": 0, "type": "number"}."""
    *way, last = (step["value"] if isinstance(step, dict) else step for step in steps)
    try:
        for step in way:
            value = value[step]
        value[last] = None
    except (LookupError, TypeError):
        return
