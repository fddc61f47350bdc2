"""The `syntaxlens` command: its subcommands, and how errors and warnings reach the user."""

import gc
import io
import os
import pkgutil
import sys
import warnings
from typing import Annotated

import typer

from syntaxlens.cli import terminal
from syntaxlens.cli.options import flag, with_all_flags
from syntaxlens.errors import SyntaxlensError, SyntaxlensWarning
from syntaxlens.version import __version__

app = typer.Typer(pretty_exceptions_enable=False, rich_markup_mode=None)

# Each command imports what it needs when it runs, so that --help starts at once.
COMMANDS = "data inspect scan parse score fit attention explore finetune compare"
COMMANDS += " judge surprisal ablate study"
for name in COMMANDS.split():
    command = pkgutil.resolve_name(f"syntaxlens.cli.commands.{name}:{name}")
    app.command()(with_all_flags(command))


@app.callback(invoke_without_command=True)
def _options(version: Annotated[bool, flag("Show the version.", "--version")] = False) -> None:
    """See what syntax a transformer's attention holds."""
    if version:
        print(f"syntaxlens {__version__}")
        raise typer.Exit


def run(arguments: list[str]) -> int:
    """Run one command line and give its exit status."""
    with warnings.catch_warnings():
        warnings.simplefilter("always", SyntaxlensWarning)
        warnings.showwarning = lambda message, *_, **__: terminal.note(f"warning: {message}")
        try:
            return app(arguments or ["--help"], prog_name="syntaxlens", standalone_mode=False) or 0
        except SystemExit as end:
            return int(end.code or 0)
        except typer.TyperException as error:
            cause = getattr(error, "format_message", error.__str__)().rstrip(".")
            terminal.note(f"error: {cause}; see --help")
        except SyntaxlensError as error:
            terminal.note(f"error: {error}")
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            terminal.note(f"error: {place}{error.strerror or error}")
    return 2


def main() -> None:
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    # Otherwise the hub's client goes online even to load a cached model.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # Importing torch and transformers makes a million objects that live to the end. Searching
    # them for garbage, while importing and on leaving, takes longer than parsing a sentence.
    gc.set_threshold(200_000)
    if isinstance(sys.stdout, io.TextIOWrapper):  # files and pipes get UTF-8, as we read them
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
