"""`syntaxlens explore`."""

import contextlib
import ipaddress
import sys
import webbrowser
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import syntaxlens as sl
from syntaxlens.cli import options, terminal
from syntaxlens.cli.options import argument, flag
from syntaxlens.errors import SyntaxlensError, import_extra, warn

DEFAULT_MODEL = "bert-base-uncased"
_NAMES = (
    "A model, and runs: folders that `scan --out` wrote, or a folder that holds several. "
    f"With neither: {DEFAULT_MODEL}."
)
_BESIDE = "A model to show beside the first. May be repeated."
_RECIPE = "A recipe to offer. May be repeated."


def explore(
    names: Annotated[list[str] | None, argument("[MODEL] [RUN]...", _NAMES)] = None,
    beside: Annotated[list[str] | None, flag(_BESIDE, metavar="MODEL")] = None,
    recipes: Annotated[list[Path] | None, flag(_RECIPE, "--recipe", metavar="FILE")] = None,
    prefix: options.Prefix = None,
    source_language: options.SourceLanguage = None,
    device: options.Device = None,
    host: Annotated[str, flag("The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, flag("0 takes any free port.", min=0, max=65535)] = 8765,
    browser: Annotated[bool, flag("Open the page, if run in a terminal.")] = True,
) -> None:
    """Type sentences in a browser, and see their trees, their attention and their surprisal.

    Example: syntaxlens explore bert-base-uncased runs/bert --beside models/bert-qqp
    """
    for package in ("fastapi", "uvicorn"):
        import_extra(package, "explore")
    from syntaxlens.jobs.scan.run import runs_in
    from syntaxlens.server import serving

    given = names or [DEFAULT_MODEL]
    # A model's folder may hold runs too, such as those made during its training.
    is_model = (Path(given[0]) / "config.json").exists() or not runs_in(Path(given[0]))
    own, folders = (given[:1], given[1:]) if is_model else ([], given)
    runs = _runs(map(Path, folders))
    offered = {name: sl.load_recipe(path) for name, path in _named(recipes or []).items()}
    if not own and not beside and (recipes or prefix or source_language):
        problem = "--recipe, --prefix and --source-language need a model"
        raise SyntaxlensError(f"{problem}; name it before the runs")
    with serving.listen(host, port) as listener:
        if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
            warn("there is no password: all who can reach this address can read the runs")
        models = []
        for name in own + (beside or []):
            terminal.note(f"Loading {name} ...")
            models.append(sl.load_model(name, device=device))

        from syntaxlens.server.app import make_app
        from syntaxlens.server.explorer import Explorer

        explorer = Explorer(models, runs, offered, prefix, source_language)
        address = serving.address_of(listener)
        terminal.say(f"The explorer is at {address} (Ctrl-C stops it)")
        sys.stdout.flush()
        if browser and sys.stdout.isatty():
            webbrowser.open(address)
        with contextlib.suppress(KeyboardInterrupt):
            serving.make_server(make_app(explorer, host)).run([listener])


def _runs(folders: Iterable[Path]) -> dict[str, "sl.Scan"]:
    """By name. Of a folder's several runs, one that cannot be opened does not stop the others."""
    from syntaxlens.jobs.scan.run import runs_in

    opened = {}
    for folder in folders:
        inside, faults = runs_in(folder) or [folder], []
        for path in inside:
            try:
                opened[path] = sl.load_run(path)
            except SyntaxlensError as fault:
                faults.append(fault)
        if len(faults) == len(inside):
            raise faults[0]
        for skipped in faults:
            warn(f"a run is left out: {skipped}")
    return {name: opened[path] for name, path in _named(list(opened)).items()}


def _named(paths: Sequence[Path]) -> dict[str, Path]:
    """Each by as many of its last parts as tell it from the others."""
    by_parts = {path.resolve().parts: path for path in paths}
    named = {}
    for parts, path in by_parts.items():
        depth = 1
        while sum(other[-depth:] == parts[-depth:] for other in by_parts) > 1:
            depth += 1
        named[str(Path(*parts[-depth:]))] = path
    return named
