"""Google's list prices in US dollars, by the names of `Usage.price_name`."""

import json
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

CURRENCY = "USD"
HOURS_A_MONTH = 730
PRICES_FILE = Path(__file__).with_name("prices.json")


@cache
def _refreshed() -> dict[str, Any]:
    table: dict[str, Any] = json.loads(PRICES_FILE.read_bytes())
    return table


@cache
def _edited() -> dict[str, dict[str, float]]:
    return tomllib.loads(PRICES_FILE.with_name("more_prices.toml").read_text(encoding="utf-8"))


def priced_on() -> str:
    return str(_refreshed()["as_of"])


def list_price(name: str, region: str) -> float | None:
    """None is not known, which never means free. No region's price stands in for another's."""
    row = dict(zip(_refreshed()["regions"], _refreshed()["prices"].get(name, ()), strict=False))
    found: float | None = row.get(region) or _edited().get(region, {}).get(name) or _edited()["*"].get(name)
    return found
