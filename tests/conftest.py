import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from syntaxlens.cli.app import run
from syntaxlens.corpora.treebanks.reader import BUILT_IN

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# No client speaks this protocol, so `syntaxlens data` opens no connection from any test or from a
# process that one starts, unless the test names a server of its own.
os.environ["SYNTAXLENS_DATA_URL"] = "nowhere://tests"


@pytest.fixture(scope="session")
def shared():
    """The folder of real corpora (`data`) and independent figures (`reference`)."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("no ../shared folder")
    return folder


@pytest.fixture(scope="session")
def tiny_name():
    return "google/bert_uncased_L-2_H-128_A-2"


@pytest.fixture(scope="session")
def tiny(tiny_name):
    """A real BERT of 2 layers and 2 heads."""
    import syntaxlens as sl

    return sl.load_model(tiny_name, device="cpu")


@pytest.fixture(scope="session")
def long_treebank(tmp_path_factory):
    """The built-in trees, repeated to fill four shards."""
    path = tmp_path_factory.mktemp("long") / "long.mrg"
    path.write_text(BUILT_IN.read_text(encoding="utf-8") * 8, encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def browser():
    """Closed with its module, as Playwright's event loop would disturb the tests that follow."""
    from browsing import chromium

    with chromium() as browser:
        yield browser


@pytest.fixture
def blank_figures(monkeypatch):
    """For tests of a job's bookkeeping, where rendering would take most of the time.

    Every figure is still built, and its files are written; they are just empty pictures.
    """
    monkeypatch.setattr("syntaxlens.draw.page.figure_bytes", lambda *_: b"<svg></svg>")


@pytest.fixture
def blank_figure_files(monkeypatch):
    """Each figure is rendered once, for its page, and not again for each of its own files."""

    def files(picture, formats=("png",)):
        return {f"figures/{picture.name}.{suffix}": b"" for suffix in formats}

    monkeypatch.setattr("syntaxlens.draw.page.Picture.files", files)


@pytest.fixture
def no_report(monkeypatch):
    """A scan writes its run alone, with no page, table or figure."""
    monkeypatch.setattr("syntaxlens.jobs.scan.api._files", lambda examples, run: {})


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def error(self):
        """The one line of a refusal."""
        assert self.status == 2, self.out + self.err
        lines = [line for line in self.err.splitlines() if not line.startswith("warning: ")]
        assert len(lines) == 1, self.err
        return lines[0]


@pytest.fixture
def cli(capsys):
    """Run a command line in this process: cli("inspect", path, "--json").json"""

    def call(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return call


@pytest.fixture
def conllu_file(tmp_path):
    """Three dependency trees, with punctuation inside and at the ends."""
    trees = [
        "The/DET/2/det dog/NOUN/3/nsubj barked/VERB/0/root ,/PUNCT/6/punct we/PRON/6/nsubj "
        "ran/VERB/3/conj ./PUNCT/3/punct",
        "Yes/INTJ/0/root !/PUNCT/1/punct",
        '"/PUNCT/4/punct Her/PRON/3/nmod:poss cats/NOUN/4/nsubj like/VERB/0/root '
        "the/DET/7/det warm/ADJ/7/amod roof/NOUN/4/obj",
    ]
    lines = []
    for tree in trees:
        for number, token in enumerate(tree.split(), 1):
            form, tag, governor, relation = token.split("/")
            lines.append(f"{number}\t{form}\t_\t{tag}\t_\t_\t{governor}\t{relation}\t_\t_")
        lines.append("")
    path = tmp_path / "gold.conllu"
    path.write_text("\n".join(lines) + "\n")
    return path


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the long BERT-base scans")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        for item in items:
            if item.get_closest_marker("slow"):
                item.add_marker(pytest.mark.skip(reason="slow: add --slow"))
