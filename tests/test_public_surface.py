"""What programs are written against. Add lines to public_surface.txt, and change none."""

import inspect
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

import syntaxlens as sl
from syntaxlens.cli.app import app
from syntaxlens.corpora.treebanks.reader import BUILT_IN

COMMANDS = typer.main.get_command(app).commands

STUDY = """version = 1
models = ["{model}"]
[scans.trees]
limit = 10
[tasks.toy]
data = "task.csv"
epochs = 1
[ablate]
random = 1
"""


def parameters(name, function):
    yield name
    given = inspect.signature(function).parameters.values()
    for position, item in enumerate(given):
        place = f"{position}: " if item.kind is item.POSITIONAL_OR_KEYWORD else ""
        yield f"{name}({place}{item.replace(annotation=item.empty)})"


def python_surface():
    for name in sl.__all__:
        value = getattr(sl, name)
        if not inspect.isclass(value) or name in ("Attention", "SyntaxlensError"):
            yield from parameters(name, value)
        if inspect.isclass(value):
            yield name
            members = dict.fromkeys(getattr(value, "__annotations__", ()))
            for base in value.__mro__:
                members |= vars(base) if base.__module__.startswith("syntaxlens") else {}
            for member, item in members.items():
                if not member.startswith("_"):
                    called = f"{name}.{member}"
                    yield from parameters(called, item) if inspect.isfunction(item) else [called]


def command_surface():
    for name, command in COMMANDS.items():
        for item in command.params:
            for flag in (*item.opts, *item.secondary_opts):
                default = "" if item.default is None else f" = {item.default}"
                yield f"syntaxlens {name} {flag}{default}"


def keys(name, value):
    """Keys that are data, such as labels, stand as *."""
    if isinstance(value, list):
        for item in value[:1]:
            yield from keys(f"{name}[]", item)
    elif isinstance(value, dict):
        data = name.endswith(("_recall", "labels", "offsets", "degrees", "dropped"))
        data |= name in ("json fit.heads", "json fit.sentence", "json study.comparisons")
        data |= name.endswith(("paradigms", "phenomena", "ablate.relations", "data.skipped"))
        for key, item in value.items():
            inner = f"{name}.{'*' if data else key}"
            yield inner
            yield from keys(inner, item)


def json_surface(model, cli, conllu_file, folder):
    task = folder / "task.csv"
    task.write_text("text,label\n" + "".join(f"film {n},{'ab'[n % 2]}\n" for n in range(90)))
    data = "custom", "--data", task
    pairs = "pairs", "--limit", 2, "--random", 1
    judged = Path(__file__).with_name("fixtures") / "judging-v1"
    study = folder / "study.toml"
    study.write_text(STUDY.format(model=model))
    for name, *arguments in (
        ("inspect",),
        ("inspect", conllu_file),
        ("scan", model, "--limit", 25, "--out", folder / "run"),
        ("scan", model, conllu_file, "--punctuation", "keep"),
        ("scan", model, conllu_file, "--method", "argmax", "--method", "arcs"),
        ("parse", model, "--text", "Cats sleep.", "--method", "split", "--method", "arcs"),
        ("score", BUILT_IN, BUILT_IN),
        ("score", conllu_file, conllu_file),
        ("finetune", model, *data, "--epochs", 1, "--out", folder / "tuned"),
        ("compare", folder / "run", folder / "run"),
        ("ablate", folder / "tuned", *data, "--ranking", folder / "run"),
        ("ablate", folder / "tuned", *data, "--heads", "0.1", "--random", 1),
        ("fit", model, "--limit", 10, "--out", folder / "recipe.json"),
        ("judge", model, "--limit", 2),
        ("compare", judged, judged),
        ("surprisal", model, task, "--limit", 1),
        ("ablate", model, *pairs, "--ranking", folder / "run"),
        ("ablate", model, *pairs, "--heads", "0.1"),
        ("ablate", model, *pairs, "--ranking", folder / "run", "--each-head", "--exact", 1),
        ("ablate", folder / "tuned", *data, "--each-head", "--exact", 0),
        ("ablate", model, "edges", "--data", conllu_file, "--limit", 1),
        ("study", study, "--dry-run"),
        ("study", study, "--out", folder / "study"),
        ("study", study, "--show"),
    ):
        yield from keys(f"json {name}", cli(name, *arguments, "--json").json)


def labelled_surface(cli, conllu_file, folder):
    """A parser's keys come from its stored runs, which need no fitting."""
    for name in ("parser-run", "dependency-parser-run"):
        scan = sl.load_run(Path(__file__).with_name("fixtures") / "v2" / name)
        yield from keys("json scan", scan.to_dict())
        yield from keys("json parse.trees[]", sl.Tree(scan._run.parses[0].trees[0]).to_dict())
    stored = Path(__file__).with_name("fixtures") / "v2/parser-recipe/parser.json"
    yield from keys("json fit", sl.load_recipe(stored).to_dict())
    gold, cut = folder / "long.conllu", folder / "cut.conllu"
    gold.write_text(conllu_file.read_text() * 10)
    cut.write_text(gold.read_text().replace("\tHer\t", "\tHe\t").replace("\tcats", "\trcats"))
    yield from keys("json score", cli("score", gold, cut, "--json").json)


@pytest.mark.usefixtures("blank_figures")
def test_the_public_surface_is_as_listed(tiny_name, cli, conllu_file, tmp_path):
    found = {*python_surface(), *command_surface()}
    found |= set(json_surface(tiny_name, cli, conllu_file, tmp_path))
    found |= set(labelled_surface(cli, conllu_file, tmp_path))
    (tmp_path / "surface.txt").write_text("\n".join(sorted(found)) + "\n")
    listed = set(Path(__file__).with_name("public_surface.txt").read_text().splitlines())
    assert not listed - found, "released, so it must stay"
    assert not found - listed, f"new; if that is meant, list it: see {tmp_path / 'surface.txt'}"


@pytest.mark.parametrize("name", COMMANDS)
def test_each_commands_help_has_an_example(name, cli):
    assert f"Example: syntaxlens {name}" in " ".join(cli(name, "--help").out.split())


def test_commands_that_need_no_model_import_no_torch():
    run = Path(__file__).with_name("fixtures") / "v1/run"
    lines = [
        ["--help"],
        ["--version"],
        ["inspect"],
        ["score", BUILT_IN, BUILT_IN],
        ["compare", run, run],
    ]
    script = f"""
import sys
from syntaxlens.cli.app import run
assert [run(line) for line in {[list(map(str, line)) for line in lines]}] == [0] * {len(lines)}
assert not {{"torch", "transformers", "numba", "ray"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)


def test_a_missing_extra_names_its_install_command(cli, tiny_name, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    assert 'pip install ".[ray]"' in cli("scan", tiny_name, "--ray", "local").error


def test_help_does_not_wait_for_numpy():
    script = "import sys; from syntaxlens.cli.app import run"
    script += "; assert run(['--help']) == 0 and 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)
