"""The README's and the guide's commands, on a small model, and the docstrings' examples."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest

import syntaxlens as sl
from syntaxlens.corpora.treebanks.reader import BUILT_IN

ROOT = Path(__file__).parents[1]
CZECH = [
    f"{who} {does} {what}."
    for who in ("Náš starý soused", "Malá holčička", "Učitel z vedlejší školy")
    for does in ("včera koupil", "dnes hledá")
    for what in ("novou knihu o historii", "klíče od skříně")
]


def on_the_small_model(text, name):
    text = text.replace("9.3", "1.1").replace("--layer 8", "--layer 1")
    return re.sub(r"\bbert-base-[a-z-]+", name, text)


@pytest.mark.filterwarnings("ignore::syntaxlens.errors.SyntaxlensWarning")
@pytest.mark.parametrize("page", ["README.md", "docs/guide.md"])
def test_the_commands_run(page, tiny_name, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reviews = (f"a {word} film number {n},{word}" for n in range(30) for word in ("good", "bad"))
    Path("reviews.csv").write_text("\n".join(["text,label", *reviews]))
    Path("czech.txt").write_text("\n".join(CZECH), encoding="utf-8")
    shutil.copy(BUILT_IN, "gold.mrg")

    text = on_the_small_model((ROOT / page).read_text(encoding="utf-8"), tiny_name)
    blocks = re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL)
    ran = 0
    for language, block in blocks:
        if language == "python":
            exec(block, {})
            continue
        for line in block.splitlines():
            command, _, target = line.partition(" > ")
            program, *arguments = shlex.split(command, comments=True)
            if program == "syntaxlens" and arguments[0] != "explore":
                outcome = cli(*arguments)
                assert outcome.status == 0, f"{line}\n{outcome.err}"
                Path(target or "output").write_text(outcome.out, encoding="utf-8")
                ran += 1
    assert ran >= 2


@pytest.mark.parametrize("name", sl.__all__)
def test_each_public_name_has_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_doctest(getattr(sl, name).__doc__, {}, name, None, None)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert tried
    assert not failed


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles}
