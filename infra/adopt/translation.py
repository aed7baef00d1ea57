"""From the attributes in Terraform's state to the properties in Pulumi's."""

import json
import pkgutil
from typing import Any

from components.cloud_model.values import Properties, reveal
from components.deploy.pulumi_internals import output_properties
from infra.adopt.terraform import Old

# Pulumi's name for the labels that the program, and not somebody else, has set.
_RENAMED = {"terraform_labels": "pulumi_labels"}
# A blueprint may be silent about these. If the resource has one, that silence would replace it.
_EVEN_IF_UNSENT = ("description", "kmsKeyName", "kmsKey", "kmsConfig", "diskEncryptionKey", "encryption")
_SECRET = ("raw_key", "rsa_encrypted_key")


def outputs_of(old: Old, token: str) -> Properties:
    _, place, name = token.split(":")
    resource = pkgutil.resolve_name(f"pulumi_gcp.{place.partition('/')[0]}:{name}")
    attributes = {_RENAMED.get(key, key): value for key, value in old.attributes.items()}
    # Without its version, the provider would put the state through migrations that it has had.
    return _block(attributes, resource) | {
        "id": old.id,
        "__meta": json.dumps({"schema_version": str(old.schema_version)}),
    }


def _block(attributes: dict[str, Any], kind: type) -> Properties:
    known, block = output_properties(kind), {}
    for key, value in attributes.items():
        # Pulumi makes the name of a list plural.
        spellings = (key, f"{key}s", f"{key}es", f"{key.removesuffix('y')}ies")
        found = next((known[each] for each in spellings if each in known), None)
        if found is None or value in (None, "", [], {}) or key in _SECRET:
            continue
        name, is_list, inner = found
        if inner and isinstance(value, list):
            value = [_block(item or {}, inner) for item in value]
        block[name] = value[0] if isinstance(value, list) and not is_list else value
    return block


def inputs_of(outputs: Properties, sent: Properties) -> Properties:
    """What the resource really has, of all that the program sends."""
    unsent = {key: outputs[key] for key in _EVEN_IF_UNSENT if key in outputs}
    return {**unsent, **_shaped(outputs, reveal(sent))}


def _shaped(actual: Any, sent: Any) -> Any:
    if isinstance(actual, dict) and isinstance(sent, dict):
        return {key: _shaped(actual[key], sent[key]) for key in sent if key in actual}
    if isinstance(actual, list) and isinstance(sent, list):
        return [
            _shaped(item, sent[index]) if index < len(sent) else item for index, item in enumerate(actual)
        ]
    return actual
