"""Runs syntaxlens on a Ray cluster of several machines, and loses some of them on the way.

    python scripts/check_cluster.py [CHECK...]

The machines are Linux namespaces on a bridge with no route out, so this needs root, `unshare`,
`nsenter`, `ip`, the `test` extra, and MODEL in the cache. The host's network is not touched, and
every process ends with the script, as all lie in its PID namespace.
"""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path

import psutil
from huggingface_hub import try_to_load_from_cache

from syntaxlens.corpora.treebanks.reader import BUILT_IN

MODEL = "google/bert_uncased_L-2_H-128_A-2"
COPIES, SHARDS = 48, 19  # of the built-in treebank, and the shards that they fill
PATIENCE = 300  # seconds
UNSHARE = ["unshare", "--net", "--mount", "--uts", "--pid", "--kill-child", "--mount-proc"]
HOSTS = {"head": "192.0.2.1", "one": "192.0.2.2", "two": "192.0.2.3", "laptop": "192.0.2.4"}
DIRECT, CLIENT = f"{HOSTS['head']}:6379", f"ray://{HOSTS['head']}:10001"
SCAN = ["scan", MODEL, "gold.mrg", "--json"]
PARSE = ["parse", MODEL, "gold.mrg", "--heads", "1.1"]
NUMBERS = count()
# `ray start`, told its own address: even with --node-ip-address it seeks a route to a public one.
RAY_START = """
from ray._private import ray_constants, services
from ray.scripts import scripts
ray_constants.ENABLE_RAY_CLUSTER = True
services.node_ip_address_from_perspective = lambda _: "{address}"
scripts.start()
"""


def until(happened: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not happened():
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.1)


def ip(command: str) -> None:
    subprocess.run(["ip", *command.split()], check=True)


class Machine:
    """Has its own address, processes and working folder, and shares the rest of the disk."""

    def __init__(self, name: str) -> None:
        self.name, self.link = name, f"link{next(NUMBERS)}"
        self.disk = Path(self.link).absolute()
        self.disk.mkdir()
        boot = f"hostname {name} && mount --bind {self.link} own && echo && sleep infinity & wait"
        pipe = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.box = subprocess.Popen([*UNSHARE, "bash", "-c", boot], text=True, **pipe)
        assert (line := self.box.stdout.readline()) == "\n", f"{name} did not boot: {line}"
        (self.init,) = psutil.Process(self.box.pid).children()
        self.ray: subprocess.Popen | None = None
        ip(f"link add name {self.link} type veth peer name eth0 netns {self.init.pid}")
        ip(f"link set {self.link} master bridge0 up")
        wire = f"ip link set lo up; ip address add {HOSTS[name]}/24 dev eth0; ip link set eth0 up"
        assert self.start("sh", "-ec", f'{wire}; test -z "$(ip route show default)"').wait() == 0

    def start(self, *command: str, **streams: object) -> subprocess.Popen:
        enter = ["nsenter", f"--target={self.init.pid}", "--net", "--mount", "--uts", "--pid"]
        return subprocess.Popen([*enter, "env", "-C", Path("own").absolute(), *command], **streams)

    def start_ray(self) -> None:
        role = ["--address", DIRECT, "--num-cpus=1"]
        if self.name == "head":
            role = ["--head", "--num-cpus=0", "--include-dashboard=false", "--disable-usage-stats"]
            role += ["--ray-client-server-port=10001"]
        role += [f"--node-ip-address={HOSTS[self.name]}", "--object-store-memory=100000000"]
        log = self.disk / "ray.log"
        with log.open("w") as file:
            command = [sys.executable, "-uc", RAY_START.format(address=HOSTS[self.name]), *role]
            self.ray = self.start(*command, "--block", "--num-gpus=0", stdout=file, stderr=file)
        until(lambda: "runtime started" in log.read_text() or self.ray.poll(), f"{self.name}'s Ray")
        assert self.ray.poll() is None, log.read_text()

    def processes(self) -> list[psutil.Process]:
        return psutil.Process(self.ray.pid).children(recursive=True)

    def caught_working(self) -> bool:
        """Freezes a worker in the middle of a job, whose name Ray puts in the process's title."""
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                if "ray::_call" in process.cmdline():
                    process.suspend()
                    if "ray::_call" in process.cmdline():
                        return True
                    process.resume()
        return False

    def kill_ray(self) -> None:
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def lose(self) -> None:
        """As in a power cut: the cable goes first, so the others are told nothing."""
        if self.box.poll() is None:
            ip(f"link delete {self.link}")
            self.init.kill()
            self.box.wait()


class Command:
    """A syntaxlens command that runs on a machine."""

    def __init__(self, machine: Machine, *arguments: str) -> None:
        gold = BUILT_IN.read_text(encoding="utf-8") * COPIES
        (machine.disk / "gold.mrg").write_text(gold, encoding="utf-8")
        self.run, self.out, self.err = (machine.disk / name for name in ("run", "out", "err"))
        with self.out.open("w") as out, self.err.open("w") as err:
            command = [sys.executable, "-m", "syntaxlens", *arguments]
            self.process = machine.start(*command, stdout=out, stderr=err)

    def shards(self) -> int:
        return len(list(self.run.glob("shards/*.npz")))

    def said(self) -> list[str]:
        return [line for line in self.err.read_text().splitlines() if "Scanning: " not in line]

    def wait_for(self, happened: Callable[[], object], what: str) -> None:
        until(lambda: happened() or self.process.poll() is not None, what)
        assert self.process.poll() is None, f"it ended before {what}: {self.said()}"

    def says(self, words: str) -> None:
        self.wait_for(lambda: any(words in line for line in self.said()), repr(words))

    def interrupt(self, worker: Machine, loss: Callable[[], None]) -> None:
        self.wait_for(lambda: self.shards() and worker.caught_working(), f"work on {worker.name}")
        loss()
        print(f"  struck while {worker.name} had a job, at {self.shards()} of {SHARDS} shards")
        assert 0 < self.shards() < SHARDS

    def ends(self, status: int) -> None:
        until(lambda: self.process.poll() is not None, "the command's end")
        print(*(f"  {line}\n" for line in self.said()), sep="", end="")
        assert self.process.returncode == status, f"the status is {self.process.returncode}"
        assert all(line.startswith(("warning: ", "error: ")) for line in self.said()), "Ray's noise"

    def gives(self, expected: str) -> None:
        self.ends(0)
        assert self.out.read_text() == expected, f"it printed {self.out.read_text()[:600]!r}"
        if self.run.exists():
            assert self.shards() == SHARDS
            shutil.rmtree(self.run)

    def is_refused(self, words: str) -> None:
        self.ends(2)
        assert words in self.said()[-1], f"the error lacks {words!r}"
        assert not self.out.read_text(), f"it printed {self.out.read_text()[:600]!r}"


@cache
def plain(*arguments: str) -> str:
    """What the command prints without Ray."""
    command = Command(machine("laptop"), *arguments)
    command.ends(0)
    shutil.rmtree(command.run, ignore_errors=True)
    return command.out.read_text()


RUNNING: dict[str, Machine] = {}


def machine(name: str) -> Machine:
    """The machine of this name, started anew if it was lost. All but the laptop run Ray."""
    if name not in RUNNING:
        RUNNING[name] = Machine(name)
        if name != "laptop":
            RUNNING[name].start_ray()
    return RUNNING[name]


def lose(*names: str) -> None:
    for name in RUNNING.keys() & names:
        RUNNING.pop(name).lose()


def cluster() -> list[Machine]:
    return [machine(name) for name in ("head", "one", "two")]


def scan(on: str, address: str) -> Command:
    return Command(machine(on), *SCAN, "--out", "run", "--ray", address)


def scanned() -> str:
    return plain(*SCAN, "--out", "run")


def no_workers_yet() -> None:
    lose("head", "one", "two")
    machine("head")
    command = scan("head", "auto")
    command.says("no CPUs")
    cluster()
    command.gives(scanned())


def parse() -> None:
    cluster()
    Command(machine("laptop"), *PARSE, "--ray", CLIENT).gives(plain(*PARSE))


def no_model_on_the_workers() -> None:
    head, *_ = cluster()
    shutil.copytree(Path(try_to_load_from_cache(MODEL, "config.json")).parent, head.disk / "model")
    Command(head, "scan", "./model", "--ray", DIRECT).is_refused("on the Ray worker")


def outside_the_cluster() -> None:
    machine("head")
    scan("laptop", DIRECT).is_refused("ray://")


def no_token() -> None:
    machine("head")
    token = os.environ.pop("RAY_AUTH_TOKEN")
    try:
        scan("head", DIRECT).is_refused("RAY_AUTH_TOKEN")
        scan("laptop", CLIENT).is_refused("RAY_AUTH_TOKEN")
    finally:
        os.environ["RAY_AUTH_TOKEN"] = token


def lose_a_worker(on: str = "head", address: str = DIRECT) -> None:
    *_, two = cluster()
    command = scan(on, address)
    command.interrupt(two, lambda: lose("two"))
    command.gives(scanned())


def lose_a_worker_by_client() -> None:
    lose_a_worker("laptop", CLIENT)


def lose_every_worker() -> None:
    *_, two = cluster()
    command = scan("head", DIRECT)
    command.interrupt(two, lambda: lose("one", "two"))
    command.says("no CPUs")
    machine("one")
    command.gives(scanned())


def lose_the_head(on: str = "one", address: str = DIRECT) -> None:
    *_, two = cluster()
    command = scan(on, address)
    command.interrupt(two, lambda: lose("head"))
    command.is_refused("run the same command again")
    kept = {path: path.stat().st_mtime_ns for path in command.run.glob("shards/*.npz")}
    if on == "one":
        RUNNING[on].kill_ray()
    lose(*{"one", "two"} - {on})
    machine("head")
    if on == "one":
        RUNNING[on].start_ray()
    cluster()
    again = scan(on, address)
    until(lambda: again.process.poll() is not None, "the second run's end")
    assert kept == {path: path.stat().st_mtime_ns for path in kept}, "shards were done again"
    again.gives(scanned())


def lose_the_head_by_client() -> None:
    lose_the_head("laptop", CLIENT)


def lose_ray_on_this_machine() -> None:
    head, _, two = cluster()
    command = scan("head", "auto")
    command.interrupt(two, head.kill_ray)
    command.is_refused("run the same command again")
    lose("head", "one", "two")


CHECKS = {
    check.__name__: check
    for check in (
        no_workers_yet, parse, no_model_on_the_workers, outside_the_cluster, no_token,
        lose_a_worker, lose_a_worker_by_client, lose_every_worker, lose_the_head,
        lose_the_head_by_client, lose_ray_on_this_machine,
    )
}  # fmt: skip


def prepare() -> None:
    """Makes the bridge, and keeps Ray and the hub's client from asking anything of other hosts."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "this network is not our own"
    ip("link add name bridge0 up type bridge")
    names = "".join(f"{address} {name}\n" for name, address in HOSTS.items())
    Path("hosts").write_text(f"127.0.0.1 localhost\n{names}")
    Path("resolv.conf").touch()
    for name in ("hosts", "resolv.conf"):
        subprocess.run(["mount", "--bind", name, f"/etc/{name}"], check=True)
    Path("own").mkdir()
    # With this file in the home folder, Ray does not ask cloud metadata servers where it runs.
    Path("ray_bootstrap_config.yaml").write_text("{}")
    models = Path(try_to_load_from_cache(MODEL, "config.json")).parents[3]
    os.environ.update(HOME=str(Path.cwd()), RAY_TMPDIR=str(Path("own").absolute()))
    os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(models))
    # The second keeps Ray's other processes from seeking that route.
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    os.environ.update(RAY_AUTH_TOKEN=secrets.token_hex(32))


def run_checks(names: list[str]) -> int:
    prepare()
    failed = 0
    for name in names:
        print(name)
        start = time.monotonic()
        try:
            CHECKS[name]()
            print(f"  passed in {time.monotonic() - start:.0f} s")
        except AssertionError as error:
            print(f"  FAILED: {error}")
            failed += 1
            lose(*HOSTS)
    print(f"{len(names) - failed} passed, {failed} failed")
    return int(failed > 0)


def main(names: list[str]) -> int | str:
    if names[:1] == ["--inside"]:
        return run_checks(names[1:] or list(CHECKS))
    if set(names) - CHECKS.keys():
        return f"the checks are {', '.join(CHECKS)}"
    if not isinstance(try_to_load_from_cache(MODEL, "config.json"), str):
        return f"the model is not cached; run: syntaxlens scan {MODEL}"
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that all ends with us
    with tempfile.TemporaryDirectory() as scratch:
        script = [sys.executable, "-u", Path(__file__).absolute(), "--inside", *names]
        return subprocess.run([*UNSHARE, *script], cwd=scratch, check=False).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
