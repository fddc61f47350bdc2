"""Pickled jobs as Ray's tasks: outcomes in order, and a lost worker's job done again by Ray."""

import pickle
import warnings
from collections import deque
from collections.abc import Generator, Iterable
from typing import Any

from syntaxlens.errors import SyntaxlensError, SyntaxlensWarning, first_line

# A job's pickled outcome, a warning for the user, or just a sign that the cluster still answers.
News = bytes | str | None

QUIET = {"log_to_driver": False, "logging_level": "ERROR"}
RETRIES = 3
PULSE = 5  # seconds between two looks at the cluster, while a job is awaited


def _call(job: bytes) -> bytes:
    """On a worker: the job's result or refusal, and the warnings that the user should see."""
    from ray import cloudpickle

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SyntaxlensWarning)
        try:
            result = pickle.loads(job)()
        except SyntaxlensError as error:
            result = error
    messages = [str(item.message) for item in caught if item.category is SyntaxlensWarning]
    return bytes(cloudpickle.dumps((result, messages)))


def run_tasks(
    ray: Any, jobs: Iterable[bytes], use_gpus: bool, repeatable: bool
) -> Generator[News, None, None]:
    """Run each job on a worker: one a GPU if the cluster has any, else one a core.

    repeatable: whether a job may run twice at once. If so, all open jobs are sent again when a node
    is lost, as Ray goes on waiting for one that fell silent for minutes after it calls it dead.
    """
    unit = "GPU" if use_gpus and ray.cluster_resources().get("GPU") else "CPU"
    remote = ray.remote(num_gpus=int(unit == "GPU"), max_retries=RETRIES, max_calls=0)(_call)
    left = iter(jobs)
    running: deque[tuple[bytes, Any]] = deque()  # each job with its task
    dead: set[str] = set()
    warned = False
    while True:
        nodes = ray.nodes()
        workers = int(sum(node["Resources"].get(unit, 0) for node in nodes if node["Alive"]))
        lost = {node["NodeID"] for node in nodes if not node["Alive"]} - dead
        if lost and repeatable:
            running = deque((job, remote.remote(job)) for job, _ in running)
        dead |= lost
        # Even with no workers some jobs are sent, as an autoscaler waits to see them.
        while len(running) <= 2 * max(workers, 1) and (job := next(left, None)):
            running.append((job, remote.remote(job)))
        if not running:
            return
        if not workers and not warned:
            yield f"the Ray cluster has no {unit}s; waiting for a node to join, or for Ctrl-C"
        warned = not workers
        try:
            outcome = ray.get(running[0][1], timeout=PULSE)
            running.popleft()
        except ray.exceptions.GetTimeoutError:
            outcome = None
        except ray.exceptions.RayError as error:
            cause = first_line(getattr(error, "cause", error))
            raise SyntaxlensError(
                f"a Ray worker failed ({cause}); check that each has syntaxlens and enough "
                "memory, then run the same command again"
            ) from error
        yield outcome
