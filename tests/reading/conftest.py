import pytest

from tests.reading.schema_registry import SchemaRegistry


@pytest.fixture
def registry():
    with SchemaRegistry() as server:
        yield server
