"""Jobs on a Ray cluster: results in order, and a lost worker's job done again by Ray."""

import os
import secrets
import socket
import tempfile
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from syntaxlens.errors import SyntaxlensError, SyntaxlensWarning, first_line, import_extra, warn
from syntaxlens.models.source import Origin, Source
from syntaxlens.trees import Identity

Result = TypeVar("Result")

RETRIES = 3

_TOKEN = secrets.token_hex(32)
_QUIET = {"log_to_driver": False, "logging_level": "ERROR"}
# Despite its name, the second keeps a cluster on the loopback address on Linux too.
_LOCAL = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


@contextmanager
def _environment(**variables: str) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def _local_cluster(ray: Any) -> Iterator[None]:
    """A cluster on the loopback address that contacts no other host.

    Even with its statistics off, Ray asks cloud metadata servers where it runs, unless it finds
    a cluster description in the home folder. So its daemons get a home that holds an empty one.
    """
    workers = {"env_vars": {"HOME": os.path.expanduser("~")}}  # noqa: PTH111 (Path's can raise)
    with tempfile.TemporaryDirectory(prefix="syntaxlens-") as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        # Daemons and workers now differ in their homes, so the token cannot be the file there.
        with _environment(RAY_AUTH_TOKEN=_TOKEN):
            with _environment(HOME=home, **_LOCAL):
                ray.init("local", include_dashboard=False, runtime_env=workers, **_QUIET)
            try:
                yield
            finally:
                ray.shutdown()


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """The `ray` module, connected. A connection that the caller already has is used and kept."""
    with _environment(**(_LOCAL if address == "local" else {})):
        ray = import_extra("ray", "ray")
    if ray.is_initialized():
        yield ray
    elif address == "local":
        with _local_cluster(ray):
            yield ray
    else:
        if address.startswith("ray://"):
            import_extra("grpc", "ray")  # Ray's client, which a plain `ray` lacks
        try:
            place = urlsplit(address if "//" in address else f"//{address}")
            if place.port:  # Ray itself would go on trying for minutes
                socket.create_connection((place.hostname, place.port), timeout=10).close()
            elif address != "auto":
                raise ValueError("an address is host:port, ray://host:port or auto")
            ray.init(address, **_QUIET)
        except (OSError, ValueError, RuntimeError, ImportError) as error:
            problem = f"no Ray cluster answers at {address} ({first_line(error)})"
            raise SyntaxlensError(f"{problem}; start one, or use --ray local") from error
        try:
            yield ray
        finally:
            ray.shutdown()


def _call(job: Callable[[], Result]) -> tuple[Result | SyntaxlensError, list[str]]:
    """On a worker: the job's result or refusal, and the warnings that the user should see."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SyntaxlensWarning)
        try:
            result: Result | SyntaxlensError = job()
        except SyntaxlensError as error:
            result = error
    return result, [str(item.message) for item in caught if item.category is SyntaxlensWarning]


def map_jobs(
    address: str, jobs: Iterable[Callable[[], Result]], use_gpus: bool = True
) -> Iterator[Result]:
    """Run each job on a worker: one a GPU if the cluster has any, else one a core."""
    with connected(address) as ray:
        resources = ray.cluster_resources()
        gpus = resources.get("GPU", 0) if use_gpus else 0
        remote = ray.remote(num_gpus=int(gpus > 0), max_retries=RETRIES, max_calls=0)(_call)
        ahead = 2 * int(gpus or resources.get("CPU", 1))
        running: deque[Any] = deque()

        def oldest() -> Result:
            try:
                result, messages = ray.get(running.popleft())
            except ray.exceptions.RayError as error:
                cause = first_line(getattr(error, "cause", error))
                raise SyntaxlensError(
                    f"a Ray worker failed ({cause}); check that each has syntaxlens and enough "
                    "memory, then run the same command again"
                ) from error
            for message in messages:
                warn(message)
            if isinstance(result, SyntaxlensError):
                raise result
            return result  # type: ignore[no-any-return]

        for job in jobs:
            running.append(remote.remote(job))
            if len(running) > ahead:
                yield oldest()
        while running:
            yield oldest()


@lru_cache(maxsize=1)
def _worker_model(origin: Origin, identity: Identity) -> Source:
    from syntaxlens.models.loading import load_network

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SyntaxlensWarning)  # the caller has had the same ones
        network = load_network(
            origin.location,
            device=origin.device,
            precision=identity.precision,
            random_weights=identity.random_weights,
        ).prepare()
    if replace(network.identity(), name=identity.name) != identity:
        problem = "a Ray worker has another model at this path"
        raise SyntaxlensError(f"{problem}; copy yours", origin.location)
    return network


def _with_model(job: Callable[[Source], Result], origin: Origin, identity: Identity) -> Result:
    return job(_worker_model(origin, identity))


def map_with_model(
    address: str | None, source: Source, jobs: Iterable[Callable[[Source], Result]]
) -> Iterator[Result]:
    """Run jobs that need the model: here, or at an address, where each worker loads it once."""
    if address is None:
        return (job(source) for job in jobs)
    if source.origin is None:
        raise SyntaxlensError("Ray workers load the model themselves; give a hub name or a folder")
    origin, identity = source.origin, source.identity()
    bound = (partial(_with_model, job, origin, identity) for job in jobs)
    return map_jobs(address, bound, use_gpus=origin.device is None)
