"""What a blueprint costs at list prices: a month when idle, and an hour at full scale."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from components.core.catalogue.prices import CURRENCY, HOURS_A_MONTH, list_price, priced_on
from components.core.consequences import Counted, Usage
from infra.blueprint.checked import CheckedBlueprint, CheckedModule
from infra.blueprint.parts import owners

# A NAT gateway is billed for each VM up to this many, and at a flat rate beyond.
_NAT_VMS = 32


@dataclass(frozen=True)
class Item:
    module: str
    what: str
    idle_monthly: float
    full_hourly: float
    usage: Usage


@dataclass(frozen=True)
class Unpriced:
    module: str
    usage: Usage

    @property
    def what(self) -> str:
        return f"{self.usage.billed_as} in {self.usage.where}"


@dataclass(frozen=True)
class Cost:
    items: list[Item] = field(default_factory=list)
    unpriced: list[Unpriced] = field(default_factory=list)

    @property
    def idle_monthly(self) -> float:
        return sum(item.idle_monthly for item in self.items)

    @property
    def full_hourly(self) -> float:
        return sum(item.full_hourly for item in self.items)

    def to_json(self) -> dict[str, object]:
        def amounts(of: "Cost | Item") -> dict[str, float]:
            return {"idle_monthly": round(of.idle_monthly, 6), "full_hourly": round(of.full_hourly, 6)}

        return {
            "currency": CURRENCY,
            "priced_on": priced_on(),
            **amounts(self),
            "items": [{"module": item.module, "what": item.what, **amounts(item)} for item in self.items],
            "unpriced": [
                {"module": each.module, "what": each.what, "price_name": each.usage.price_name}
                for each in self.unpriced
            ],
        }


def dollars(amount: float, sign: str = "") -> str:
    return f"{'-' if amount < 0 else sign}${abs(amount):,.2f}"


def basis() -> str:
    return f"list prices of {priced_on()}"


def usages(modules: Mapping[str, CheckedModule]) -> Iterator[tuple[str, Usage]]:
    """Of the modules that are deployed, by id."""
    deployed = owners(modules)
    for module in modules.values():
        if module.id in deployed and module.kind.usage:
            yield from ((module.id, usage) for usage in module.kind.usage(module.settings) if usage.peak)


def billed(modules: Mapping[str, CheckedModule]) -> list[tuple[str, Usage]]:
    """Each module's like things together. VMs behind one NAT gateway are billed to its network."""
    every = list(usages(modules))
    gateways = {(u.sku, u.where): module for module, u in every if u.counted is Counted.NAT_ADDRESSES}
    together: dict[tuple[str, Usage], list[Usage]] = defaultdict(list)
    for module, usage in every:
        payer = gateways.get((usage.sku, usage.where)) if usage.counted is Counted.NAT_VMS else module
        if payer and usage.price_name:
            together[payer, replace(usage, idle=0, peak=0)].append(usage)
    return [
        (module, replace(kind, idle=sum(u.idle for u in parts), peak=sum(u.peak for u in parts)))
        for (module, kind), parts in together.items()
    ]


def estimate(blueprint: CheckedBlueprint) -> Cost:
    def price(name: str, region: str) -> float | None:
        return blueprint.prices.get(name, list_price(name, region))

    cost, order = Cost(), {module: index for index, module in enumerate(blueprint.modules)}
    for module, usage in sorted(billed(blueprint.modules), key=lambda pair: order[pair[0]]):
        each = price(usage.price_name, usage.where)
        if each is None:
            cost.unpriced.append(Unpriced(module, usage))
            continue
        idle, peak = (each * amount / usage.priced_per for amount in (usage.idle, usage.peak))
        if usage.counted is Counted.NAT_VMS and (flat := price("nat-gateway", usage.where)) is not None:
            idle, peak = (flat if vms > _NAT_VMS else each * vms for vms in (usage.idle, usage.peak))
        hours = HOURS_A_MONTH if usage.is_billed_monthly else 1
        cost.items.append(Item(module, usage.billed_as, idle * HOURS_A_MONTH / hours, peak / hours, usage))
    return cost
