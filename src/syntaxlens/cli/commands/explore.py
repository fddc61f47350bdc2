"""`syntaxlens explore`."""

import contextlib
import ipaddress
import sys
import webbrowser
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

import syntaxlens as sl
from syntaxlens.cli import options, terminal
from syntaxlens.errors import SyntaxlensError, import_extra, warn

DEFAULT_MODEL = "bert-base-uncased"


def explore(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[MODEL] [RUN]...",
            help=f"A model, and folders that `scan --out` wrote. With neither: {DEFAULT_MODEL}.",
        ),
    ] = None,
    beside: Annotated[
        list[str] | None,
        typer.Option(metavar="MODEL", help="A model to show beside the first. May be repeated."),
    ] = None,
    recipes: Annotated[
        list[Path] | None,
        typer.Option("--recipe", metavar="FILE", help="A recipe to offer. May be repeated."),
    ] = None,
    prefix: options.Prefix = None,
    device: options.Device = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8765,
    browser: Annotated[bool, typer.Option(help="Open the page, if run in a terminal.")] = True,
) -> None:
    """Type sentences in a browser, and see their attention and their trees.

    Example: syntaxlens explore bert-base-uncased runs/bert --beside models/bert-qqp
    """
    for package in ("fastapi", "uvicorn"):
        import_extra(package, "explore")
    from syntaxlens.jobs.scan.run import RUN
    from syntaxlens.server import serving

    first, *folders = names or [DEFAULT_MODEL]
    is_run = (Path(first) / RUN.record).exists()
    runs = {name: sl.load_run(path) for name, path in _named([first] * is_run + folders).items()}
    offered = {name: sl.load_recipe(path) for name, path in _named(recipes or []).items()}
    if is_run and not beside and (recipes or prefix):
        raise SyntaxlensError("--recipe and --prefix need a model; name it before the runs")
    with serving.listen(host, port) as listener:
        if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
            warn("there is no password: all who can reach this address can read the runs")
        models = []
        for name in [first] * (not is_run) + (beside or []):
            terminal.note(f"Loading {name} ...")
            models.append(sl.load_model(name, device=device))

        from syntaxlens.server.app import make_app
        from syntaxlens.server.explorer import Explorer

        explorer = Explorer(models, runs, offered, prefix)
        address = serving.address_of(listener)
        terminal.say(f"The explorer is at {address} (Ctrl-C stops it)")
        sys.stdout.flush()
        if browser and sys.stdout.isatty():
            webbrowser.open(address)
        with contextlib.suppress(KeyboardInterrupt):
            serving.make_server(make_app(explorer, host)).run([listener])


def _named(paths: Sequence[str | Path]) -> dict[str, str | Path]:
    """By their last parts, if those tell them apart."""
    short = {Path(path).resolve().name: path for path in paths}
    return short if len(short) == len(paths) else {str(path): path for path in paths}
