"""Any edit either goes through, or is refused before anything changes."""

import os
import random

import pytest

from components import registry
from tests.infra.rehearsal.helpers import fingerprint
from tests.support.engine import Stack
from tests.sweep import outcomes
from tests.sweep.edits import WORLDS, edits, kinds_of

# How many edits go through the real engine. Each takes about 20 seconds.
SAMPLE = int(os.environ.get("HPCSTACK_SWEEP_SAMPLE", 6))


def test_every_module_is_swept():
    assert {kind for world in WORLDS for kind in kinds_of(world).values()} == set(registry.all_modules())


@pytest.mark.slow
@pytest.mark.parametrize("world", WORLDS)
def test_an_edit_is_refused_exactly_if_it_can_fail(world):
    found = {edit.name: outcomes.outcome(edit) for edit in edits(world)}
    assert outcomes.THROUGH in {outcome.verdict for outcome in found.values()}
    assert {name: o for name, o in found.items() if o.verdict in (outcomes.MISSED, outcomes.NEEDLESS)} == {}


def sampled(seed):
    """Even seeds give an edit that deletes something and goes through, odd ones an edit that is refused."""
    every = [edit for world in WORLDS for edit in edits(world)]
    random.Random(seed).shuffle(every)
    for edit in every:
        outcome = outcomes.outcome(edit)
        if outcome.why if seed % 2 else outcome.verdict == outcomes.THROUGH and outcome.deletes:
            return edit, outcome
    raise AssertionError("no such edit")


@pytest.mark.slow
@pytest.mark.engine
@pytest.mark.parametrize("seed", range(SAMPLE))
def test_the_engine_agrees(seed, tmp_path):
    edit, outcome = sampled(seed)
    print(edit.name, outcome)
    stack = Stack.of(edit.old, tmp_path)
    stack.configure(unprotect=[entry["id"] for entry in edit.old["deployment_groups"][0]["modules"]])
    stack.up()
    before = fingerprint(stack)
    stack.rewrite(edit.new)
    if outcome.verdict == outcomes.THROUGH:
        stack.up()
        stack.pulumi("preview", "--expect-no-changes")
    else:
        assert "This change would stop half way." in stack.up(expect=None).stdout
        assert fingerprint(stack) == before
