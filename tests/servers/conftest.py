"""These need the servers, and fail without them. `.ci/run` installs and runs them; plain `pytest` leaves them out."""

from functools import cache

import pytest

from tests.support.servers import Milvus, OpenSearch, Postgres

KINDS = {"postgres": Postgres, "milvus": Milvus, "elastic": OpenSearch}


@pytest.fixture(scope="session")
def server():
    made = []

    @cache
    def server(kind):
        made.append(KINDS[kind]())
        return made[-1]

    yield server
    for one in made:
        one.close()


@pytest.fixture
def use(server, monkeypatch):
    def use(*kinds):
        for kind in kinds:
            for name, value in server(kind).start().settings().items():
                monkeypatch.setenv(name, value)

    return use


@pytest.fixture(params=[*KINDS, " ".join(KINDS)])
def backend(request, use):
    use(*request.param.split())
