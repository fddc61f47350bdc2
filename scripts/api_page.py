"""Make docs/api.md from the docstrings of the public names: python scripts/api_page.py

In a docstring, a line such as `limit: ...` or `good, bad: ...` explains arguments or attributes,
and goes on in indented lines. A paragraph that starts with `>>>` is an example.
"""

import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

import syntaxlens as sl

PAGE = Path(__file__).parents[1] / "docs/api.md"
WIDTH = 100

INTRODUCTION = """\
# Python API

<!-- Made from the docstrings by `python scripts/api_page.py`. Edit those, and not this page. -->

This page lists every public name of `import syntaxlens as sl`. All else in the package is private.
Most commands have a function of the same name, which takes the command's flags as keyword
arguments. The [guide](guide.md) shows them at work, and the [glossary](glossary.md) explains the
terms.

The examples use a tiny BERT of two layers, so that they run in seconds. Where they name no
treebank they use the built-in one, which is model-labelled and meant for trying the tool."""

SECTIONS = {
    "Models and treebanks": "load_model Model read_treebank Treebank inspect",
    "Scoring heads": "scan scan_many load_run Scan score",
    "Trees and attention": "parse iter_parse Trees Tree attention Attention",
    "Combining heads": "fit load_recipe Recipe",
    "Training and comparing": "finetune FineTuning compare Comparison",
    "What the model uses": "judge Judgement surprisal Surprisals ablate Ablation",
    "Studies": "study Study",
    "Errors and warnings": "SyntaxlensError SyntaxlensWarning",
}

# The other classes are results, which only the functions make.
MADE_BY_USERS = ("Attention",)

ENTRY = re.compile(r"(\w+(?:, \w+)*): (.*)")


def wrapped(text: str, first: str = "", later: str = "") -> str:
    indents = {"initial_indent": first, "subsequent_indent": later}
    return textwrap.fill(text, WIDTH, break_on_hyphens=False, break_long_words=False, **indents)


def blocks(docstring: str | None) -> Iterator[str]:
    """A docstring as Markdown: its prose, its explained names as lists, and its examples."""
    for paragraph in filter(None, inspect.cleandoc(docstring or "").split("\n\n")):
        if paragraph.startswith(">>>"):
            yield f"```pycon\n{paragraph}\n```"
            continue
        items, prose = [], []
        for line in re.sub(r"\n +", " ", paragraph).splitlines():
            entry = ENTRY.fullmatch(line)
            if entry and entry[1].islower() and not prose:
                names = ", ".join(f"`{name}`" for name in entry[1].split(", "))
                items.append(wrapped(f"{names}: {entry[2]}", "- ", "  "))
            else:
                prose.append(line)
        yield from filter(None, ("\n".join(items), wrapped(" ".join(prose))))


def call(name: str, function: Callable[..., object]) -> str:
    """The arguments with their defaults. Their types are left out: most name private classes."""
    own = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in own if each.name != "self"]
    return f"{name}{inspect.Signature(bare)}"


def signature(name: str, function: Callable[..., object]) -> str:
    return f"```text\n{wrapped(call(f'sl.{name}', function), later='    ')}\n```"


def members(cls: type) -> Iterator[str]:
    """The methods and properties that we define. The class's docstring explains its attributes."""
    ours = [base for base in reversed(cls.__mro__) if base.__module__.startswith("syntaxlens")]
    found = {name: member for base in ours for name, member in vars(base).items()}
    for name, member in sorted(found.items()):
        if name.startswith("_"):
            continue
        if inspect.isfunction(member):
            yield wrapped(f"**`{call(f'{cls.__name__}.{name}', member)}`**")
        elif isinstance(member, property | cached_property) and member.__doc__:
            yield f"**`{cls.__name__}.{name}`**"
        else:
            continue
        yield from blocks(member.__doc__)


def title(name: str) -> str:
    """`scan` and `Scan` need headings that differ in more than case, or their links are one."""
    return f"class {name}" if inspect.isclass(getattr(sl, name)) else name


def described(name: str) -> Iterator[str]:
    value = getattr(sl, name)
    yield f"### {title(name)}"
    if not inspect.isclass(value) or name in MADE_BY_USERS:
        yield signature(name, value)
    yield from blocks(value.__doc__)
    if inspect.isclass(value):
        yield from members(value)


def page() -> str:
    sections = {heading: names.split() for heading, names in SECTIONS.items()}
    contents, body = ["| For | Names |", "|---|---|"], []
    for heading, names in sections.items():
        links = (f"[`{name}`](#{title(name).lower().replace(' ', '-')})" for name in names)
        contents.append(f"| {heading} | {', '.join(links)} |")
        body.append(f"## {heading}")
        for name in names:
            body += described(name)
    return "\n\n".join([INTRODUCTION, "\n".join(contents), *body]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
