import pytest

from tests.support.assistant import Assistant


@pytest.fixture
def assistant(api):
    api.service = Assistant()
    return api.service


@pytest.fixture
def hosted(api, assistant):
    """The keys of its `[[models]]` table."""
    return {"id": "assistant", "endpoint": api.address}
