"""Finds the changes that make a stack's guards let more through."""

from collections.abc import Iterator
from dataclasses import replace

from infra.blueprint.cost import dollars, estimate
from infra.budget import Budget
from infra.stack import CheckedStack


def weakened(old: CheckedStack, new: CheckedStack) -> Iterator[str]:
    if old.rehearse and not new.rehearse:
        yield "changes are no longer rehearsed"
    for name in Budget.model_fields:
        before, after = (getattr(stack.budget, name, None) for stack in (old, new))
        if before is None:
            continue
        if after is None:
            yield f"the cap on {name} is removed"
        elif after > before:
            yield f"the cap on {name} rises from {dollars(before)} to {dollars(after)}"
        elif _is_cheaper_by_its_own_prices(old, new, name):
            yield f"lower prices make room under the cap on {name}"


def _is_cheaper_by_its_own_prices(old: CheckedStack, new: CheckedStack, amount: str) -> bool:
    if old.blueprint.prices == new.blueprint.prices:
        return False
    at_old_prices = estimate(replace(new.blueprint, prices=old.blueprint.prices))
    return bool(getattr(estimate(new.blueprint), amount) < getattr(at_old_prices, amount))
