"""A change that only weakens a guard leads the verdict."""

import pytest

from infra.budget import Budget
from infra.review.comparison import compare
from infra.stack import CheckedStack
from tests.support.blueprints import FILESTORE, VPC, blueprint, check, module

SHARE = blueprint({"net": module(VPC), "home": module(FILESTORE, ["net"], filestore_tier="BASIC_HDD")})
CAP = Budget(idle_monthly=500)


def stack(price=None, budget=CAP, **config):
    checked = check(SHARE | ({"prices": {"filestore-basic-hdd": price}} if price else {}))
    assert [finding for finding in checked.findings if finding.severity != "note"] == []
    return CheckedStack(checked, budget=budget, **config)


@pytest.mark.parametrize(
    ("change", "start"),
    [
        ({"budget": None}, "GUARD WEAKENED: the cap on idle_monthly is removed"),
        ({"budget": Budget(full_hourly=1)}, "GUARD WEAKENED: the cap on idle_monthly is removed"),
        (
            {"budget": Budget(idle_monthly=900)},
            "GUARD WEAKENED: the cap on idle_monthly rises from $500.00 to $900.00",
        ),
        ({"rehearse": False}, "GUARD WEAKENED: changes are no longer rehearsed"),
        ({"price": 0.001}, "GUARD WEAKENED: lower prices make room under the cap on idle_monthly"),
        ({"price": 0.4}, "no cloud resource changes"),
        ({"budget": Budget(idle_monthly=400)}, "no changes"),
    ],
)
def test_the_verdict_names_a_guard_that_lets_more_through(change, start):
    review = compare("lab", stack(), stack(**change))
    assert review.verdict.startswith(start)
    assert review.is_grave == start.startswith("GUARD")
