"""Rules, and the problems that they report."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum

SettingPath = tuple[str | int, ...]


class Severity(StrEnum):
    ERROR = "error"  # cannot work
    WARNING = "warning"  # probably not what was meant
    NOTE = "note"


ERROR, WARNING, NOTE = Severity.ERROR, Severity.WARNING, Severity.NOTE

# Every rule of the modules imported so far, by id.
RULES: dict[str, "Rule"] = {}


@dataclass(frozen=True)
class Rule:
    """A kind of mistake. Its id is public and never changes.

    An `essential` rule cannot be silenced, because nothing sensible can be built once it is broken.
    """

    id: str
    severity: Severity
    reason: str
    fix: str
    essential: bool = False

    def __post_init__(self) -> None:
        if RULES.setdefault(self.id, self) != self:
            raise ValueError(f"two rules have the id {self.id}")

    def at(self, *path: str | int, message: str, hint: str | None = None) -> "Problem":
        """Reports the setting at `path`; with no path, the module as a whole."""
        return Problem(self, message, hint or self.fix, path)


@dataclass(frozen=True)
class Problem:
    """One breach of a rule. `subject` is the settings at fault, if not the ones being checked."""

    rule: Rule
    message: str
    hint: str
    path: SettingPath = ()
    subject: object = None
    essential: bool = False  # though its rule is not

    def of(self, subject: object) -> "Problem":
        return replace(self, subject=subject)


class Invalid(ValueError):
    """Raised by a Pydantic validator that has its own rule or hint."""

    def __init__(self, message: str, hint: str | None = None, rule: Rule | None = None) -> None:
        super().__init__(message)
        self.hint = hint
        self.rule = rule


class Undetermined(Exception):
    """A value is missing because of a mistake that is already reported: say nothing more about it."""


def closest(word: str, candidates: Iterable[str]) -> str | None:
    by_lower_case = {candidate.lower(): candidate for candidate in candidates}
    matches = difflib.get_close_matches(word.lower()[:100], by_lower_case, n=1, cutoff=0.7)
    return by_lower_case[matches[0]] if matches else None


def did_you_mean(word: str, candidates: Iterable[str]) -> str | None:
    match = closest(word, candidates)
    return None if match is None else f'Did you mean "{match}"?'


def listing(items: Iterable[object], limit: int = 12) -> str:
    words = [str(item) for item in items]
    more = f" and {len(words) - limit} more" if len(words) > limit else ""
    return ", ".join(words[:limit]) + more
