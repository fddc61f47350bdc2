"""The new method and strategy of docs/architecture.md, added to a copy of the package."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import syntaxlens as sl
from syntaxlens.corpora.treebanks.reader import BUILT_IN

PAGE = Path(__file__).parents[1] / "docs/architecture.md"

STUDY = """
version = 1
models = ["{model}"]

[scans.ends]
method = "ends"
power = 0.5
"""

# One process runs all the commands, as each start costs seconds.
COMMANDS = """
import contextlib, shlex, sys
from syntaxlens.cli.app import run

for line in sys.stdin:
    command, _, target = line.strip().partition(" > ")
    with open(target, "w", encoding="utf-8") as out, contextlib.redirect_stdout(out):
        assert run(shlex.split(command)) == 0, line
"""


@pytest.fixture(scope="module")
def extended(tmp_path_factory, tiny_name):
    """A folder with the output of the extended package's commands."""
    folder = tmp_path_factory.mktemp("extended")
    package = shutil.copytree(Path(sl.__file__).parent, folder / "src/syntaxlens")
    blocks = re.findall(r"```\w+\n# (\S+\.py)(?:, in (\w+))?\n(.*?)```", PAGE.read_text(), re.S)
    assert [bool(table) for _, table, _ in blocks] == [False, True, False, True]
    for name, table, code in blocks:
        if table:
            opening = f"{table} = {{\n"
            code = (package / name).read_text().replace(opening, opening + code)
        (package / name).write_text(code)

    (folder / "study.toml").write_text(STUDY.format(model=tiny_name))
    commands = f"""\
        scan {tiny_name} --method ends --power 0.5 --out run --no-examples --json > scan.json
        scan {tiny_name} --method ends --json > default.json
        study study.toml --out study > study.txt
        fit {tiny_name} "{BUILT_IN}" --strategy last-layer --out recipe.json > fit.txt
        parse {tiny_name} "{BUILT_IN}" --recipe recipe.json > trees.txt"""
    environment = {**os.environ, "PYTHONPATH": str(package.parent)}
    program = [sys.executable, "-c", COMMANDS]
    subprocess.run(program, input=commands, text=True, cwd=folder, env=environment, check=True)
    return folder


def scores(results):
    return [result["sentence_f1"] for result in results]


def test_a_method_with_an_option_is_a_file_and_a_row(extended, tiny):
    def root_of_ends(attention):
        return np.sqrt(attention * attention.T)

    expected = scores(sl.scan(tiny, method=root_of_ends).results)
    (in_study,) = extended.glob("study/models/*/scans/ends/summary.json")
    for path in (extended / "scan.json", in_study):
        found = json.loads(path.read_text())
        assert scores(found["results"]) == pytest.approx(expected, abs=1e-6)
        assert "power:0.5" in found["signature"]
    by_default = json.loads((extended / "default.json").read_text())
    assert "power:1.0" in by_default["signature"]
    assert scores(by_default["results"]) != pytest.approx(expected, abs=1e-6)


def test_a_strategy_is_a_file_and_a_row(extended, cli, tiny_name):
    expected = cli("parse", tiny_name, BUILT_IN, "--method", "cohesion", "--heads", "1.0,1.1")
    assert len(expected.out.splitlines()) == 100
    assert (extended / "trees.txt").read_text() == expected.out
