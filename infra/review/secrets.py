"""Hides values that are named like secrets. A blueprint may hold one in the clear, and a review is public."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from components.core.late import HIDDEN, Joined, fields_of
from components.core.settings import ModuleSettings, Settings
from infra.blueprint.loader import load_text
from infra.blueprint.report import Fatal, Finding, Report, Source
from infra.stack import CheckedStack

SECRET_NAME = re.compile(
    r"passw|passphrase|(?<!by)pass\b|pwd|secret|token|credential|\bsecure\b"
    r"|(private|api|access|licen[sc]e)[-_]?key",
    re.I,
)
# Hiding a shorter value wherever it occurs would only point at it.
_SHORTEST = 4
# Messages cut long values short, so this much of a secret's start counts as the secret.
_TELLING = 16


class Secrets:
    def __init__(self, *stacks: CheckedStack | None) -> None:
        values = {value for stack in stacks if stack for value in _in_stack(stack)}
        lines = {line.strip() for value in values for line in value.splitlines()}
        spellings = {text for line in lines for text in (line, repr(line)[1:-1], json.dumps(line)[1:-1])}
        self._longest_first = sorted(
            (text for text in spellings if len(text) >= _SHORTEST), key=lambda text: (-len(text), text)
        )

    def hide(self, text: str) -> str:
        for secret in self._longest_first:
            text = text.replace(secret, HIDDEN)
        for secret in self._longest_first:
            if secret[:_TELLING] in text:
                rest = "".join(f"{re.escape(letter)}?" for letter in secret[_TELLING:200])
                text = re.sub(re.escape(secret[:_TELLING]) + rest, HIDDEN, text)
        return text

    def hide_in(self, finding: Finding) -> Finding:
        """Also drops the excerpt of the file, where a secret may stand beside the mistake."""
        position = replace(finding.position, source=Source(finding.position.source.name))
        message, hint = self.hide(finding.message), self.hide(finding.hint)
        return replace(finding, message=message, hint=hint, position=position)


def _in_stack(stack: CheckedStack) -> Iterator[str]:
    blueprint = stack.blueprint
    data = [dict(blueprint.vars), *(module.settings for module in blueprint.modules.values())]
    yield from _named_like_secrets(data, "")
    # A rejected value is in no model, yet its finding may quote it.
    for source in {finding.position.source for finding in blueprint.findings}:
        yield from _in_file("\n".join(source.lines))


@lru_cache(maxsize=8)  # Stacks share their blueprint.
def _in_file(text: str) -> tuple[str, ...]:
    try:
        return tuple(_named_like_secrets(load_text(text, "", Report()).plain(), ""))
    except Fatal:
        return ()


def _named_like_secrets(value: object, path: str) -> Iterator[str]:
    if isinstance(value, ModuleSettings) and value.module_id and path:
        return
    if isinstance(value, Settings):
        value = fields_of(value)
    if isinstance(value, Joined):
        value = list(value.parts)
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _named_like_secrets(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from _named_like_secrets(item, path)
    elif isinstance(value, str | int) and not isinstance(value, bool) and SECRET_NAME.search(path):
        yield str(value)
