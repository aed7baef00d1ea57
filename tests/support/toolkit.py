"""The shared blueprints, with what their user would fill in."""

import re

import yaml

from tests.support.shared import SHARED, found_in

BLUEPRINTS = SHARED / "blueprints"

# By name, for vars that a blueprint leaves blank or as a placeholder.
VALUES = {
    "project_id": "test-project",
    "host_project_id": "host-project",
    "static_reservation_name": "reserved",
    "static_reservation_machine_type": "c2-standard-60",
}
_PLACEHOLDER = re.compile(r"<.*>|^your-")


def blueprints(folder=BLUEPRINTS):
    return {name(path): path for path in sorted(folder.rglob("*.yaml"))}


def blueprint_cases():
    return found_in(BLUEPRINTS, blueprints)


def name(path):
    return path.relative_to(BLUEPRINTS).with_suffix("").as_posix()


def variables(path):
    """For `check(path, **variables(path))`, and `plan` likewise."""
    written = yaml.safe_load(path.read_text())["vars"]
    blank = [key for key, value in written.items() if value is None or _PLACEHOLDER.search(str(value))]
    assert set(blank) <= set(VALUES), f"Add values for the blank vars of {name(path)} to VALUES: {blank}"
    return {key: VALUES[key] for key in blank}
