"""A restored share's new address reaches its clients, and nothing that only looks like the old one."""

import pytest

from components.cloud_model.values import secret
from infra.operate.restore.substitution import Substitution


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("10.0.0.2:/home", "10.9.0.2:/home"),
        ("10.0.0.25 110.0.0.2", "10.0.0.25 110.0.0.2"),
        ("disks/a disks/a-0123abcd disks/ab", "disks/new disks/a-0123abcd disks/ab"),
        (secret({"mounts": ["10.0.0.2"]}), secret({"mounts": ["10.9.0.2"]})),
    ],
)
def test_only_whole_addresses_and_links_are_replaced(old, new):
    substitution = Substitution()
    substitution.learn("10.0.0.2", "10.9.0.2")
    substitution.learn("disks/a", "disks/new")
    assert substitution.applied_to(old) == new
