"""Jobs on a Ray cluster, which is the caller's, a local one, or one at an address."""

import os
import pickle
import secrets
import socket
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

from syntaxlens.errors import SyntaxlensError, SyntaxlensWarning, import_extra, warn
from syntaxlens.models.source import Origin, Source
from syntaxlens.reading.ray_relay import relay_tasks
from syntaxlens.reading.ray_tasks import QUIET, run_tasks
from syntaxlens.trees import Identity

Result = TypeVar("Result")

_TOKEN = secrets.token_hex(32)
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
                ray.init("local", include_dashboard=False, runtime_env=workers, **QUIET)
            try:
                yield
            finally:
                ray.shutdown()


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """The `ray` module, connected if the address is `local` or the caller has connected it."""
    with _environment(**(_LOCAL if address == "local" else {})):
        ray = import_extra("ray", "ray")
    with _local_cluster(ray) if address == "local" and not ray.is_initialized() else nullcontext():
        yield ray


def map_jobs(
    address: str,
    jobs: Iterable[Callable[[], Result]],
    use_gpus: bool = True,
    repeatable: bool = False,
) -> Iterator[Result]:
    """Run each job on a worker, and give the results in order. `run_tasks` has the options."""
    with connected(address) as ray:
        run = partial(run_tasks, ray) if ray.is_initialized() else partial(relay_tasks, address)
        pickled = map(ray.cloudpickle.dumps, jobs)
        with closing(run(pickled, use_gpus=use_gpus, repeatable=repeatable)) as all_news:
            for news in all_news:
                if isinstance(news, str):
                    warn(news)
                elif news:
                    result, messages = pickle.loads(news)
                    for message in messages:
                        warn(message)
                    if isinstance(result, SyntaxlensError):
                        raise result
                    yield result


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
        raise SyntaxlensError("another model lies at this path; copy yours", origin.location)
    return network


def _with_model(job: Callable[[Source], Result], origin: Origin, identity: Identity) -> Result:
    try:
        model = _worker_model(origin, identity)
    except SyntaxlensError as error:
        raise SyntaxlensError(f"on the Ray worker {socket.gethostname()}: {error}") from error
    return job(model)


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
    return map_jobs(address, bound, use_gpus=origin.device is None, repeatable=True)
