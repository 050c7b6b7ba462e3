"""Fixtures that start real servers, and stop them when the test ends."""

import contextlib

import pytest
from harness import Redis, Server


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(stack, tmp_path_factory):
    """Starts one node on a config, in a folder of its own."""

    def serve(config=None, **options):
        folder = options.pop("folder", None) or tmp_path_factory.mktemp("node")
        return stack.enter_context(Server(folder, config or {}, **options))

    return serve


@pytest.fixture
def redis(stack, tmp_path_factory):
    return stack.enter_context(Redis(tmp_path_factory.mktemp("redis")))


@pytest.fixture(params=["standalone", "redis"])
def deploy(request, serve):
    """Starts a config in each deployment, and returns the node to call."""

    def deploy(config=None, **options):
        config = config or {}
        if request.param == "standalone":
            return serve({"dataDir": "data"} | config, **options)
        shared = {"redis": request.getfixturevalue("redis").url}
        director = serve(config | shared | {"mode": "director"}, **options)
        serve(shared | {"mode": "matchmaker"})
        return director

    return deploy
