"""On a real local Ray cluster."""

import os
import signal
import socket
import sys

import pytest
from families import letter_tokenizer, random_network

import syntaxlens as sl
from syntaxlens.reading.cluster import connected


@pytest.fixture(scope="module")
def cluster():
    with connected("local") as ray:
        yield ray


def test_an_address_without_a_cluster_is_refused(tiny_name, cli):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert "no Ray cluster answers" in cli("scan", tiny_name, "--ray", address).error
    assert "host:port" in cli("scan", tiny_name, "--ray", "locl").error


def test_without_rays_client_its_address_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "grpc", None)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"ray://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(sl.SyntaxlensError, match=r"install .*\[ray\]"), connected(address):
            pass


def test_a_scan_equals_the_local_one_though_a_worker_is_killed(
    cluster, tiny, long_treebank, tmp_path
):
    caller = os.getpid()

    def method(matrix):
        if os.getpid() != caller:
            (tmp_path / f"{os.getpid()}.worker").touch()
            try:
                (tmp_path / "killed").touch(exist_ok=False)
                os.kill(os.getpid(), signal.SIGKILL)
            except FileExistsError:
                pass
        return matrix

    settings = [{"method": method}, {"method": "distance"}]
    shared = [scan.to_dict() for scan in sl.scan_many(tiny, long_treebank, settings, ray="local")]
    assert (tmp_path / "killed").exists()
    assert len(list(tmp_path.glob("*.worker"))) >= 2
    assert shared == [scan.to_dict() for scan in sl.scan_many(tiny, long_treebank, settings)]


def test_parse_keeps_its_order(cluster, tiny, long_treebank):
    treebank = sl.read_treebank(long_treebank)
    shared, local = (sl.parse(tiny, treebank, heads="1.1", ray=ray) for ray in ("local", None))
    assert shared.to_brackets() == local.to_brackets()


def test_a_model_object_cannot_be_shared():
    model = sl.load_model(random_network("bert"), letter_tokenizer())
    with pytest.raises(sl.SyntaxlensError, match="hub name or a folder"):
        sl.scan(model, ray="local")
