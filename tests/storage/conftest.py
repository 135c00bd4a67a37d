import pytest


@pytest.fixture
def backend():
    """The embedded ones. tests/servers runs the same contract on the others."""
