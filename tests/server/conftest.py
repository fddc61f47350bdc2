import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest
import uvicorn
from language_models import saved
from playwright.sync_api import expect

import syntaxlens as sl
from syntaxlens.server import serving
from syntaxlens.server.app import make_app
from syntaxlens.server.explorer import Explorer

expect.set_options(timeout=60_000)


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


@pytest.fixture
def explore(cli, monkeypatch):
    """Runs the command with its real server, which stops once `visit(address)` has returned."""
    run = uvicorn.Server.run

    def command(*arguments, visit):
        def run_for_one_visit(server, listeners):
            assert listeners[0].getsockname()[0] == "127.0.0.1"
            with ThreadPoolExecutor(1) as thread:
                thread.submit(run, server, listeners)
                try:
                    visit(serving.address_of(listeners[0]))
                finally:
                    server.should_exit = True

        monkeypatch.setattr(uvicorn.Server, "run", run_for_one_visit)
        return cli("explore", *arguments, "--port", 0)

    return command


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


@pytest.fixture(scope="package")
def causal(tmp_path_factory):
    """A random GPT-2 of 3 layers and 4 heads: as we load it, and as transformers has it."""
    folder, plain = saved(tmp_path_factory.mktemp("gpt2"), "gpt2")
    return sl.load_model(folder, device="cpu"), plain


@pytest.fixture(scope="package")
def parser(tiny):
    return sl.fit(tiny, strategy="parser", limit=10)


@pytest.fixture(scope="package")
def unlike(serve, tiny, causal, parser, recipe):
    """Two models of different shapes. For the smaller, a parser and a recipe count as shipped."""

    def shipped(source, kind, is_parser):
        if source is tiny._source and kind == "constituency":
            return (parser if is_parser else recipe)._data
        return None

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("syntaxlens.server.offers.shipped_recipe", shipped)
        explorer = Explorer([tiny, causal[0]])
    with serve(explorer) as client:
        yield client
