"""Limits that keep a hostile or runaway blueprint from taking the machine. Real ones use under 1% of each."""

from components.core.findings import ERROR, Rule
from components.core.late import Joined
from infra.blueprint.report import Fatal, Position

MAX_FILE_BYTES = 4 * 2**20
MAX_DEPTH = 64
MAX_VALUES = 100_000  # in one file, counting every copy that an alias makes
MAX_EXPRESSION_LENGTH = 10_000
MAX_EXPANSION = 500_000  # values that vars and outputs are copied to
CHARACTERS_PER_VALUE = 64
MAX_MODULES = 2_000

OVER_LIMIT = Rule(
    "over-limit",
    ERROR,
    "A blueprint's size, nesting and expansion are limited, far above real use.",
    "Look for aliases or vars that repeat one another; move long scripts to files.",
    essential=True,
)


class Budget:
    """Counts what expressions copy, so that vars which double one another cannot exhaust memory."""

    def __init__(self) -> None:
        self._left = MAX_EXPANSION

    def spend(self, value: object, position: Position, depth: int = 0) -> None:
        self._left -= 1 + (len(value) // CHARACTERS_PER_VALUE if isinstance(value, str) else 0)
        if self._left < 0:
            raise Fatal(
                OVER_LIMIT, position, f"Vars, outputs and functions expand to over {MAX_EXPANSION:,} values."
            )
        if depth > MAX_DEPTH:
            raise Fatal(OVER_LIMIT, position, f"This value is nested over {MAX_DEPTH} deep.")
        if isinstance(value, dict):
            value = [*value, *value.values()]
        elif isinstance(value, Joined):
            value = list(value.parts)
        for item in value if isinstance(value, list) else ():
            self.spend(item, position, depth + 1)
