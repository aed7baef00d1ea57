"""A stack's cap on what it costs."""

from pydantic import Field

from components.core.consequences import Counted
from components.core.findings import NOTE, Rule, listing
from components.core.settings import Settings
from components.core.types import Dollars
from infra.blueprint.checked import OVER_BUDGET, CheckedBlueprint
from infra.blueprint.cost import basis, dollars, estimate
from infra.blueprint.report import Report
from infra.blueprint.tree import Node

NOT_IN_BUDGET = Rule(
    "not-in-budget",
    NOTE,
    "Charges that depend on use, or that have no list price here, are outside `hpcstack:budget`.",
    "To count one, give its price under the blueprint's `prices`.",
)
_SPANS = {"idle_monthly": "a month when idle", "full_hourly": "an hour at full scale"}


class Budget(Settings):
    idle_monthly: Dollars | None = Field(
        default=None, description="The most US dollars a month that the stack may cost while no job runs."
    )
    full_hourly: Dollars | None = Field(
        default=None, description="The most US dollars an hour that it may cost with every node running."
    )


def check_budget(budget: Budget, node: Node, blueprint: CheckedBlueprint, report: Report) -> None:
    cost = estimate(blueprint)
    extras = [each for each in cost.unpriced if each.usage.counted is Counted.EXTRA]
    for cap_name, span in _SPANS.items():
        cap, amount = getattr(budget, cap_name), getattr(cost, cap_name)
        if cap is None:
            continue
        unknown = [
            e for e in cost.unpriced if e not in extras and (e.usage.idle or cap_name == "full_hourly")
        ]
        if round(amount, 2) > cap:
            dearest = max(cost.items, key=lambda item: getattr(item, cap_name))
            message = (
                f"The stack costs {dollars(amount)} {span} at {basis()}, over its cap of {dollars(cap)}. "
                f"The most is {dollars(getattr(dearest, cap_name))}, for {dearest.what} of {dearest.module}."
            )
            report.add(OVER_BUDGET, node.locate(cap_name), message)
        elif unknown:
            message = f"The cap cannot be kept without a price for {listing(each.what for each in unknown)}."
            names = listing(dict.fromkeys(each.usage.price_name for each in unknown))
            report.add(OVER_BUDGET, node.locate(cap_name), message, f"Add {names} to the blueprint's prices.")
    if extras:
        left_out = listing((f"{each.usage.billed_as} of {each.module}" for each in extras), limit=5)
        report.add(NOT_IN_BUDGET, node.position, f"The budget leaves out {left_out}.")
