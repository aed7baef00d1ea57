"""With the deployed settings unknown, slurm.conf alone tells which jobs a change ends."""

import pytest

from infra.deployed.resources import INSTANCE
from infra.review.changes import Change
from infra.review.comparison import ModuleReview, StackReview
from infra.review.unknown_settings import without_old_settings

CONTROLLER = Change("ctl", INSTANCE, "urn::ctl/controller", "update", "", True, None, False, False, False)


@pytest.mark.parametrize(
    ("diff", "lost"),
    [
        ("-NodeName=a-[0-1]\n+NodeName=a-[0-3]", []),
        ("-NodeName=a-[0-3]\n+NodeName=a-[0-1]", ["a-[2-3] go"]),
        ("-NodeName=a-[0-1] CoresPerSocket=4\n+NodeName=a-[0-1] CoresPerSocket=2", ["a-[0-1] go"]),
        ("-NodeName=a-[0-1] Gres=gpu:2\n+NodeName=a-[0-1] Gres=gpu:1", ["a-[0-1] go"]),
        ("-AuthType=auth/munge\n+AuthType=auth/slurm", ["authtype changes in slurm.conf: every running job"]),
    ],
)
def test_jobs_end_with_their_nodes_or_with_a_vital_key(diff, lost):
    modules = [ModuleReview("ctl", "controller", "changed", [], [CONTROLLER])]
    review = without_old_settings(StackReview("dev", "changed", [], modules, diff), "none were recorded")
    assert len(review.job_losses) == len(lost)
    assert all(loss.what.startswith(start) for loss, start in zip(review.job_losses, lost, strict=True))
