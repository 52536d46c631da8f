import pytest

from tests.core.auth.test_sign_in import SECRET
from tests.features.flows.payments import shop, user
from tests.features.plugins.apis import Api


@pytest.fixture
def bank(cleanup):
    return cleanup.enter_context(Api())


@pytest.fixture
def start_shop(start_hub, bank):
    """A hub with sign-in, orders, the payment plugin and these definitions."""

    def start(*definitions, **options):
        return start_hub(jwt={"secret": SECRET, "issuer": "host"}, load=[*shop(bank), *definitions], **options)

    return start


@pytest.fixture
def customer():
    return user()
