"""On a real local Ray cluster. scripts/check_cluster.py tries one of several machines."""

import os
import shutil
import signal
import socket
import sys
import time
from functools import partial

import psutil
import pytest
from families import letter_tokenizer, random_network

import syntaxlens as sl
from syntaxlens.models.hub import folder_of
from syntaxlens.reading import ray_relay
from syntaxlens.reading.cluster import connected, map_jobs


@pytest.fixture(scope="module")
def cluster():
    with connected("local") as ray:
        yield ray


@pytest.fixture(autouse=True)
def on_loopback_alone(monkeypatch):
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")


@pytest.fixture
def address(cluster, monkeypatch):
    """The local cluster's, as if someone else had started it."""
    found = cluster.get_runtime_context().gcs_address
    monkeypatch.setattr(cluster, "is_initialized", lambda: False)
    return found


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
        with pytest.raises(sl.SyntaxlensError, match=r"install .*\[ray\]"):
            list(map_jobs(address, []))


def test_a_silent_address_is_waited_for_and_then_given_up(monkeypatch):
    monkeypatch.setattr(ray_relay, "SILENCE", 0.1)
    monkeypatch.setattr(ray_relay, "PATIENCE", 0.1)
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        pytest.warns(sl.SyntaxlensWarning, match="does not answer"),
        pytest.raises(sl.SyntaxlensError, match=r"lost touch .*no answer"),
    ):
        list(ray_relay.relay_tasks(f"127.0.0.1:{silent.getsockname()[1]}", []))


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


@pytest.mark.filterwarnings("ignore:.*does not answer")
def test_at_an_address_results_come_in_order_and_ray_prints_nothing(address, tmp_path, capfd):
    def die_once():
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)

    jobs = [die_once, *(partial(bytes, size) for size in range(0, 1_000_000, 100_000))]
    results = list(map_jobs(address, jobs))
    assert results == [job() for job in jobs]
    assert not capfd.readouterr().out


@pytest.mark.filterwarnings("ignore:.*does not answer")
def test_when_ray_ends_the_connected_process_the_caller_gets_an_error(address):
    before = set(psutil.Process().children())
    results = map_jobs(address, [int] * 1000)
    next(results)
    (relay,) = set(psutil.Process().children()) - before
    relay.kill()
    with pytest.raises(sl.SyntaxlensError, match=r"lost touch .*same command again"):
        list(results)
    assert not relay.is_running()


def test_a_cluster_without_cpus_is_waited_for_with_one_warning(cluster, monkeypatch):
    monkeypatch.setattr(cluster, "nodes", list)
    with pytest.warns(sl.SyntaxlensWarning, match="no CPUs; waiting") as caught:
        assert list(map_jobs("local", [int] * 5)) == [0] * 5
    assert len(caught) == 1


def test_when_a_node_is_lost_open_jobs_are_sent_again(cluster, monkeypatch, tmp_path):
    stuck, freed, alive = tmp_path / "stuck", tmp_path / "freed", cluster.nodes()
    dead = {"NodeID": "lost", "Alive": False, "Resources": {}}
    monkeypatch.setattr(cluster, "nodes", lambda: [*alive, dead] if stuck.exists() else alive)

    def job():
        if stuck.exists():
            freed.touch()
            return "again"
        stuck.touch()
        deadline = time.monotonic() + 20
        while not freed.exists() and time.monotonic() < deadline:
            time.sleep(0.1)
        return "first"

    assert list(map_jobs("local", [job], repeatable=True)) == ["again"]


def test_a_worker_that_lacks_the_model_is_named(cluster, tiny_name, tmp_path):
    folder = shutil.copytree(folder_of(tiny_name), tmp_path / "model")
    model = sl.load_model(str(folder))
    shutil.rmtree(folder)
    with pytest.raises(sl.SyntaxlensError, match=r"on the Ray worker .*no such model folder"):
        sl.scan(model, ray="local")


def test_a_model_object_cannot_be_shared():
    model = sl.load_model(random_network("bert"), letter_tokenizer())
    with pytest.raises(sl.SyntaxlensError, match="hub name or a folder"):
        sl.scan(model, ray="local")
