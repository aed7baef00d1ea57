"""Values at the edge of what is allowed: each gives the right result or a clear error."""

import pytest
import yaml

from tests.infra.review.helpers import run
from tests.support.blueprints import check, cluster, rules, setting, write


def value_of(expression):
    checked = check(cluster({"word": f"$({expression})"}))
    assert checked.ok, checked.findings
    return checked.vars["word"]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ('try(file("optional.txt"), "default")', "default"),
        ('can(file("optional.txt"))', False),
        ('try(templatefile("optional.txt", {}), "default")', "default"),
        (r'jsondecode("[\"\\ud83d\", \"\\ud83d\\ude00\"]")', ["\ufffd", "\U0001f600"]),
    ],
)
def test_an_expression_has_terraforms_value(expression, value):
    assert value_of(expression) == value


@pytest.mark.parametrize("expression", ['fileexists("~nosuchuser/x")', 'try(file("missing"))'])
def test_a_file_that_cannot_be_found_is_an_error(expression):
    assert "unreadable-file" in rules(cluster({"word": f"$({expression})"}))


def test_init_takes_a_blueprint_that_asks_for_a_missing_file(tmp_path):
    document = cluster(ctl=setting(enable_debug_logging='$(fileexists("missing"))'))
    assert run("init", tmp_path / "new", "--blueprint", write(document, tmp_path)).exit_code == 0
    assert yaml.safe_load((tmp_path / "new/stacks/blueprint.yaml").read_text()) == document


@pytest.mark.parametrize(
    ("given", "is_valid"), [(None, True), ({}, True), (False, False), (0, False), ("", False)]
)
def test_only_nothing_after_a_users_name_adds_her(given, is_valid):
    assert check(cluster(ctl=setting(slurm_accounts={"physics": {"users": {"bob": given}}}))).ok == is_valid


@pytest.mark.parametrize(("hours", "is_valid"), [(6, True), (24, True), (5, False), (48, False)])
def test_the_hours_between_backups_divide_a_day(hours, is_valid):
    assert check(cluster(ctl=setting(backup_schedule={"every_hours": hours}))).ok == is_valid
