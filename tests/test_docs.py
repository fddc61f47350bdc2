"""The manual's commands, on a small model, its links, and the docstrings' examples."""

import doctest
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from language_models import saved

import syntaxlens as sl
from syntaxlens.corpora.treebanks.reader import BUILT_IN
from syntaxlens.recipes import shipped

ROOT = Path(__file__).parents[1]
REFERENCE = ("scanning", "loading", "methods", "finetuning", "unsupervised")
MODELS = r"bert-base-[a-z-]+|gpt2|sentence-transformers/[\w-]+|google-t5/t5-small"
# The small model has two layers of two heads, and the stand-in data has few examples.
SMALLER = {
    "EleutherAI/pythia-70m": "./decoder",
    "layer_5/": "layer_1/",
    "all-minilm-l6-v2": "bert_uncased_l-2_h-128_a-2",
    "--heads 9.3": "--heads 1.1",
    'heads="9.3"': 'heads="1.1"',
    "--random 19": "--random 2 --exact 1",
    "--folds 5": "--folds 2",
    "[tasks.qqp]\n[tasks.mnli]": '[tasks.qqp]\ndata = "glue"\n[tasks.mnli]\ndata = "glue"',
    "k = [2, 5, 8, 11]": "k = [1]",
    "eval_steps=40": "eval_steps=99",
    "[:-100]": "[:-8]",
    "[-100:]": "[-8:]",
    "[:50]": "[:12]",
    "[50:150]": "[12:16]",
}
BLOCK = re.compile(r"(?:as `(\S+)`:\n\n)?^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
CZECH = [
    f"{who} {does} {what}."
    for who in ("Náš starý soused", "Malá holčička", "Učitel z vedlejší školy")
    for does in ("včera koupil", "dnes hledá")
    for what in ("novou knihu o historii", "klíče od skříně")
]
NOUNS = ("dog", "cat", "bird", "girl", "boy", "king", "cook", "horse", "queen", "lion")
TREES = (
    "The/DET/2/det {}/NOUN/3/nsubj saw/VERB/0/root a/DET/5/det house/NOUN/3/obj ./PUNCT/3/punct",
    "Today/ADV/5/advmod an/DET/4/det old/ADJ/4/amod {}/NOUN/5/nsubj ran/VERB/0/root",
)


def pages(pattern):
    return sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob(pattern))


def write(name, lines):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("\n".join(lines) + "\n", encoding="utf-8")


def dependency_trees():
    for noun in NOUNS:
        for tree in TREES:
            for number, token in enumerate(tree.format(noun).split(), 1):
                form, tag, governor, relation = token.split("/")
                yield f"{number}\t{form}\t_\t{tag}\t_\t_\t{governor}\t{relation}\t_\t_"
            yield ""


def write_stand_ins():
    """A few examples at each path that the manual reads. Nothing is downloaded."""
    trees = [line for line in BUILT_IN.read_text("utf-8").splitlines() if line.startswith("(")]
    write("gold.mrg", trees[:20])
    write("data/masc/test/trees.mrg", trees[:20])
    for name in (
        "English-PUD/en_pud-ud-test",
        "English-EWT/en_ewt-ud-dev",
        "German-PUD/de_pud-ud-test",
    ):
        write(f"data/ud/UD_{name}.conllu", dependency_trees())
    pairs = [
        {"sentence_good": f"The {noun} is here.", "sentence_bad": f"The {noun} are here."}
        for noun in NOUNS
    ]
    write("data/pairs/blimp/regular_subject_verb_agreement_1.jsonl", map(json.dumps, pairs))
    tasks = {
        "QQP": ("question1\tquestion2\tis_duplicate", ("0", "1")),
        "MNLI": ("sentence1\tsentence2\tgold_label", ("entailment", "neutral", "contradiction")),
    }
    for task, (header, labels) in tasks.items():
        for part in ("train", "dev"):
            rows = [f"a {noun}\t{part} {label}\t{label}" for noun in NOUNS for label in labels]
            write(f"data/glue/{task}/{part}.tsv", [header, *rows])
    reviews = (f"a {word} film number {n},{word}" for n in range(30) for word in ("good", "bad"))
    write("reviews.csv", ["text,label", *reviews])
    write("czech.txt", CZECH)


@pytest.fixture(scope="module")
def prepared(tiny, tiny_name, tmp_path_factory):
    """A folder of stand-in data. The small model gets barely trained parsers as shipped ones."""
    folder = tmp_path_factory.mktemp("manual")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        write_stand_ins()
        saved(folder / "decoder", "gpt2")
        patch.setattr("syntaxlens.recipes.parser.training.MOST_EPOCHS", 1)
        gold = {"constituency": "gold.mrg", "dependency": "data/ud/UD_English-EWT"}
        for kind, path in gold.items():
            sl.fit(tiny, path, strategy="parser", limit=10).save(f"{kind}.json")
        patch.setitem(shipped.SHIPPED_PARSERS, tiny_name, tuple(gold))
        patch.setattr(shipped, "shipped_path", lambda _, kind, parser: folder / f"{kind}.json")
        patch.chdir(ROOT)
        yield folder


def on_the_small_model(text, name):
    for large, small in SMALLER.items():
        text = text.replace(large, small)
    return re.sub(MODELS, name, text)


def expanded(word):
    return sorted(map(str, Path().glob(word))) if "*" in word else [word]


def commands(language, block):
    """A block's calls of syntaxlens, each with the file that takes its output.

    `data` would download, and `explore` would wait for a browser.
    """
    lines = block.replace("\\\n", " ").splitlines()
    if language == "console":
        lines = [line.removeprefix("$ ") for line in lines if line.startswith("$ ")]
    for line in lines:
        command, _, target = line.partition(" > ")
        words = shlex.split(command, comments=True)
        if words[:1] == ["syntaxlens"] and words[1] not in ("data", "explore"):
            yield [argument for word in words[1:] for argument in expanded(word)], target


@pytest.mark.filterwarnings("ignore::syntaxlens.errors.SyntaxlensWarning")
@pytest.mark.filterwarnings("ignore:.pin_memory")
@pytest.mark.usefixtures("blank_figures")
@pytest.mark.parametrize(
    "page", ["README.md", *pages("docs/guide/*.md"), *(f"docs/{name}.md" for name in REFERENCE)]
)
def test_the_commands_run(page, prepared, tiny_name, cli, tmp_path, monkeypatch):
    shutil.copytree(prepared, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    text = on_the_small_model((ROOT / page).read_text(encoding="utf-8"), tiny_name)
    # A reference page's `console` blocks need real corpora, and are not steps of one job.
    shells = ("sh",) if Path(page).stem in REFERENCE else ("sh", "console")

    ran, variables = 0, {}
    for file, language, block in BLOCK.findall(text):
        if file:
            Path(file).write_text(block, encoding="utf-8")
        elif language == "python":
            exec(block, variables)
            ran += 1
        elif language in shells:
            for arguments, target in commands(language, block):
                outcome = cli(*arguments)
                assert outcome.status == 0, f"{shlex.join(arguments)}\n{outcome.err}"
                Path(target or "output").write_text(outcome.out, encoding="utf-8")
                ran += 1
    assert ran

    if page.startswith("docs/guide/"):
        promised = re.findall(r"`([\w/-]+/(?:figures|tables)/[\w-]+\.\w+)`", text)
        assert [path for path in promised if not Path(path).exists()] == []


@pytest.mark.parametrize("name", sl.__all__)
def test_each_public_name_has_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_doctest(getattr(sl, name).__doc__, {}, name, None, None)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert tried
    assert not failed


@pytest.mark.parametrize("name", ["README.md", *pages("docs/**/*.md")])
def test_links_lead_somewhere(name):
    page = ROOT / name
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles}
