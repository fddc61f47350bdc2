"""The connection to a cluster at an address, held by a child process, the relay.

When nodes are lost, Ray prints to the standard output of the process that is connected, blocks it
for minutes, or ends it without raising. So that process must not be the user's.
"""

import os
import pickle
import socket
import subprocess
import sys
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from syntaxlens.errors import SyntaxlensError, first_line, import_extra, warn
from syntaxlens.reading.ray_tasks import QUIET, News, run_tasks

# Seconds without news from the cluster before the user is told, and then before we give up.
SILENCE, PATIENCE = 30, 90

# Besides news and errors, the relay sends these.
_WANTS_JOB, _DONE = 1, 2
# The relay poses as the caller's script, whose folder Ray puts on the workers' import path.
_START = f"""
import sys
__file__ = sys.argv[0] = sys.argv[1]
sys.path[:] = sys.argv[2:]
from {__name__} import serve
serve()
"""


def relay_tasks(
    address: str, jobs: Iterable[bytes], **options: bool
) -> Generator[News, None, None]:
    """`run_tasks` on the cluster at this address."""
    _knock(address)
    command = [sys.executable, "-c", _START, sys.argv[0], *map(str, sys.path)]
    pipe = subprocess.PIPE
    relay: Any = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
    listener = ThreadPoolExecutor(1)
    left = iter(jobs)

    def ask(*told: object) -> Any:
        """The relay's next message."""
        with suppress(OSError, EOFError, pickle.UnpicklingError):  # the relay has ended
            for item in told:
                _send(item, relay.stdin)
            answer = listener.submit(pickle.load, relay.stdout)
            if not wait([answer], SILENCE).done:
                warn(f"the Ray cluster at {address} does not answer; waiting up to {PATIENCE} s")
                if not wait([answer], PATIENCE).done:
                    return _lost(address, "no answer")
            return answer.result()
        return _lost(address, "Ray ended the connection")

    try:
        message = ask((address, options))
        while message != _DONE:
            if isinstance(message, SyntaxlensError):
                raise message
            if message == _WANTS_JOB:
                message = ask(next(left, None))
            else:
                yield message
                message = ask()
        with suppress(subprocess.TimeoutExpired):
            relay.wait(5)  # for it to take leave of the cluster
    finally:
        relay.kill()
        listener.shutdown()
        with suppress(OSError), relay:  # closes the pipes
            pass


def serve() -> None:
    """The relay's side: it reads jobs from its standard input, and writes news to its output."""
    out = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    address, options = pickle.load(sys.stdin.buffer)

    def next_job() -> Any:
        _send(_WANTS_JOB, out)
        return pickle.load(sys.stdin.buffer)

    try:
        for news in run_tasks(_join(address), iter(next_job, None), **options):
            _send(news, out)
        _send(_DONE, out)
    except SyntaxlensError as error:
        _send(error, out)
    except Exception as error:  # Ray and gRPC have their own
        _send(_lost(address, first_line(error)), out)


def _send(message: object, pipe: Any) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _knock(address: str) -> None:
    """Refuse a wrong address at once; Ray itself would go on trying for minutes."""
    if address.startswith("ray://"):
        import_extra("grpc", "ray")  # Ray's client, which a plain `ray` lacks
    try:
        place = urlsplit(address if "//" in address else f"//{address}")
        if place.port:
            socket.create_connection((place.hostname, place.port), timeout=10).close()
        elif address != "auto":
            raise ValueError("an address is host:port, ray://host:port or auto")
    except (OSError, ValueError) as error:
        raise _absent(address, error) from error


def _join(address: str) -> Any:
    ray = import_extra("ray", "ray")
    try:
        ray.init(address, **QUIET)
    except Exception as error:  # Ray and gRPC have their own
        causes = f"{error} {error.__context__}".lower()
        if "authentication" in causes:
            problem, advice = "wants its token", "put it in RAY_AUTH_TOKEN"
        elif "no node info found" in causes:
            problem, advice = "has no node on this machine", "use its ray://host:port address"
        else:
            raise _absent(address, error) from error
        raise SyntaxlensError(f"the Ray cluster at {address} {problem}; {advice}") from error
    return ray


def _absent(address: str, error: Exception) -> SyntaxlensError:
    problem = f"no Ray cluster answers at {address} ({first_line(error)})"
    return SyntaxlensError(f"{problem}; start one, or use --ray local")


def _lost(address: str, cause: str) -> SyntaxlensError:
    advice = "check the address and that Ray runs there, then run the same command again"
    return SyntaxlensError(f"lost touch with the Ray cluster at {address} ({cause}); {advice}")
