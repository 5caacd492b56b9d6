import pytest


@pytest.fixture
def device(engine):
    """`engine`, under the name that these tests pass on as an argument."""
    return engine
