import pytest

from tests.real_path.google import running
from tests.real_path.inline import lab_in
from tests.real_path.user import at_work


@pytest.fixture
def google():
    with running() as fake:
        yield fake


@pytest.fixture
def user(tmp_path, google):
    with at_work(tmp_path, google) as user:
        yield user


@pytest.fixture
def signed_in(user, google):
    user.env["GOOGLE_OAUTH_ACCESS_TOKEN"] = google.accounts.token_of("deployer")
    return user


@pytest.fixture
def lab(tmp_path):
    with lab_in(tmp_path) as lab:
        yield lab
