import threading
from contextlib import contextmanager

import httpx
import pytest

import syntaxlens as sl
from syntaxlens.server import serving
from syntaxlens.server.app import make_app
from syntaxlens.server.explorer import Explorer


@pytest.fixture(scope="package")
def serve():
    """Gives a client of a real server, on a free loopback port."""

    @contextmanager
    def running(explorer):
        server = serving.make_server(make_app(explorer))
        with serving.listen("127.0.0.1", 0) as listener:
            address = serving.address_of(listener)
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            try:
                with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
                    yield client
            finally:
                server.should_exit = True
                thread.join()

    return running


@pytest.fixture(scope="package")
def scan(tiny):
    """With a bias of its own, which the explorer must take over to show the run's trees."""
    return sl.scan(tiny, bias=0.2, limit=25)


@pytest.fixture(scope="package")
def recipe(tiny):
    return sl.fit(tiny, strategy="greedy", limit=20)


@pytest.fixture(scope="package")
def client(serve, tiny, tiny_name, scan, recipe):
    """Two models, a run whose name is markup, a run of a recipe, and that recipe."""
    untrained = sl.load_model(tiny_name, device="cpu", random_weights=True)
    with pytest.warns(sl.SyntaxlensWarning, match="fitted on"):
        runs = {"</script><b>run": scan, "fitted": sl.scan(tiny, recipe=recipe, limit=5)}
    with serve(Explorer([tiny, untrained], runs, {"greedy": recipe})) as client:
        yield client
