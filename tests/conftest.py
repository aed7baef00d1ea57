import pytest

from infra.launch import collect_garbage_rarely

# Otherwise the collector walks all of pulumi_gcp again and again, between hundreds of plans.
collect_garbage_rarely()


def pytest_addoption(parser):
    # By default pytest skips a test whose list of cases is empty, and cannot say what is missing.
    parser.addini("empty_parameter_set_mark", "What an empty list of cases does", default="fail_at_collect")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    """Ends every run with the reason for each skip. Not in `addopts`, which the cluster tests replace."""
    config.option.reportchars += "s"
