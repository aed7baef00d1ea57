"""The reference material beside the checkout. Where it is absent, each test that needs it shows as skipped.

Parametrize from it only through `found_in`: a plain glob gives no cases in a fresh clone, and says nothing.
"""

import json
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
FOUNDING = SHARED / "blueprints" / "enterprise.yaml"


def needs(path):
    return pytest.mark.skipif(not path.exists(), reason=f"needs ../{path.relative_to(ROOT.parent)}")


needs_shared = needs(SHARED)


def found_in(path, read):
    """A case for each entry of the map `read(path)`, or one that is skipped for want of `path`."""
    if not path.exists():
        return [pytest.param(None, id=f"no-{path.name}", marks=needs(path))]
    found = read(path)
    assert found, f"{path} holds no case"
    return [pytest.param(value, id=name) for name, value in found.items()]


def reference(name):
    return json.loads((SHARED / "reference" / name).read_text())


def cases(name):
    def by_name(path):
        return {case["name"]: case for case in yaml.safe_load(path.read_text())}

    return found_in(SHARED / "cases" / name, by_name)


def case_blueprint(case):
    from tests.support.blueprints import changed

    return changed(yaml.safe_load((SHARED / "cases" / "base.yaml").read_text()), case["modules"])


def assert_verdict(case, findings):
    errors, warnings = ([f for f in findings if f.severity == kind] for kind in ("error", "warning"))
    if case["expect"] == "clean":
        assert errors + warnings == []
        return
    if case["expect"] == "warning":
        assert errors == []
    relevant = {"error": errors, "warning": warnings, "flagged": errors + warnings}[case["expect"]]
    assert relevant
    assert {finding.module for finding in relevant} <= set(case["blame"])
