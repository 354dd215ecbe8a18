import itertools

import pytest

from tests.suitescript.fake_account import fake_account
from tests.suitescript.receiver import LISTENERS, NO_NETSUITE, receiving
from tests.suitescript.searches import EXPORT, Restlet
from tests.support.project import Project

# Tests share the receiver, so no two accounts may use the same record id.
_FIRST_IDS = itertools.count(1, 100_000)


@pytest.fixture(scope="module")
def receiver(tmp_path_factory):
    with receiving(tmp_path_factory.mktemp("receiver")) as receiver:
        yield receiver


@pytest.fixture
def account(receiver, tmp_path):
    with fake_account(Project(tmp_path, None, NO_NETSUITE), next(_FIRST_IDS)) as account:
        account.deploy(LISTENERS, receiver.port)
        yield account


@pytest.fixture
def restlet(tmp_path_factory):
    with fake_account(Project(tmp_path_factory.mktemp("restlet"), None, NO_NETSUITE), 1) as account:
        account.deploy(EXPORT)
        yield Restlet(account.post, account)
