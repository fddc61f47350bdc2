"""The open corpora that `syntaxlens data` downloads, with their credits, licences and files."""

import csv
import shlex
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePath, PurePosixPath

DEFAULT_FOLDER = Path("data")

_TABLE = Path(__file__).with_name("downloads.tsv")


@dataclass(frozen=True)
class RemoteFile:
    """file: its place under the data folder. path: its place in the repository on GitHub."""

    file: str
    repository: str
    commit: str
    path: str
    size: int
    sha256: str


@dataclass(frozen=True)
class OpenCorpus:
    """folder: its place under the data folder.

    example: a command to try, with `{}` for the path of `example_part` in that folder.
    """

    name: str
    folder: str
    contents: str
    credit: str
    licence: str
    example: str = "inspect {}"
    example_part: str = ""

    @property
    def files(self) -> tuple[RemoteFile, ...]:
        return tuple(item for item in remote_files() if item.file.startswith(f"{self.folder}/"))

    @property
    def size(self) -> int:
        return sum(item.size for item in self.files)


def _pud(language: str, credit: str, licence: str = "CC BY-SA 3.0") -> OpenCorpus:
    contents = f"{language}, Universal Dependencies: 1,000 parallel sentences"
    return OpenCorpus(f"{language.lower()}-pud", f"ud/UD_{language}-PUD", contents, credit, licence)


def _dev_and_test(treebank: str, code: str, credit: str, licence: str) -> OpenCorpus:
    contents = f"{treebank.partition('-')[0]}, Universal Dependencies: the dev and test sets"
    test = f"{code}-ud-test.conllu"
    folder = f"ud/UD_{treebank}"
    return OpenCorpus(treebank.lower(), folder, contents, credit, licence, example_part=test)


_PUD_MAKERS = "DFKI, Google and the UD contributors, for CoNLL 2017 (Zeman et al.)"

CORPORA = (
    OpenCorpus(
        "masc",
        "masc",
        "American English, phrase trees: 1,490 sentences in four sets",
        "Ide, Baker, Fellbaum and Passonneau 2010, the Manually Annotated Sub-Corpus of the "
        "American National Corpus; the sets are our own grouping, from a third party's copy",
        "CC BY 3.0 US, as secondary sources state it",
        example_part="test",
    ),
    OpenCorpus(
        "craft",
        "craft",
        "Biomedical English, phrase trees: 922 sentences in two sets",
        "Verspoor et al. 2012, CRAFT; the sets are our own grouping",
        "CC BY 3.0 for the annotations; no terms are stated for the text",
        example_part="test",
    ),
    _dev_and_test(
        "English-EWT",
        "en_ewt",
        "Silveira et al. 2014, Stanford",
        "CC BY-SA 4.0 for the annotations; parts of the text are under the copyright of Google, "
        "Yahoo!, the University of Pennsylvania and their authors",
    ),
    _dev_and_test("German-GSD", "de_gsd", "Petrov, McDonald, Nivre et al.", "CC BY-SA 4.0"),
    _dev_and_test("Czech-CAC", "cs_cac", "Hladká and Zeman", "CC BY-SA 4.0"),
    _dev_and_test("Turkish-BOUN", "tr_boun", "Marşan, Türk et al.", "CC BY-SA 4.0"),
    _dev_and_test("Chinese-GSD", "zh_gsd", "Shen, McDonald, Zeman and Qi", "CC BY-SA 4.0"),
    _pud("English", _PUD_MAKERS),
    _pud("German", _PUD_MAKERS),
    _pud("Czech", "Kettnerová et al., Charles University", "CC BY-SA 4.0"),
    _pud("Turkish", "DFKI, Google, and Türk et al."),
    _pud("Chinese", "DFKI, Google and the UD contributors"),
    OpenCorpus(
        "blimp",
        "pairs/blimp",
        "English minimal pairs: 67 paradigms of 1,000 pairs",
        "Warstadt et al. 2020, BLiMP",
        "CC BY 4.0",
        example="judge gpt2 {} --limit 20",
    ),
)


@cache
def remote_files() -> tuple[RemoteFile, ...]:
    with _TABLE.open(encoding="utf-8", newline="") as stream:
        rows = list(csv.reader(stream, delimiter="\t"))[1:]
    return tuple(
        RemoteFile(file, repository, commit, path, int(size), sha256)
        for file, repository, commit, path, size, sha256 in rows
    )


def advice_for_missing(path: str | PurePath, usual: str = "check the path") -> str:
    """What to do about a path that is not there: download it, if it is an open corpus's."""
    parts = PurePath(path).parts
    for start in range(len(parts)):
        inner = PurePosixPath(*parts[start:])
        for corpus in (corpus for corpus in CORPORA if inner.is_relative_to(corpus.folder)):
            if any(PurePosixPath(item.file).is_relative_to(inner) for item in corpus.files):
                folder = Path(*parts[:start])
                out = "" if folder == DEFAULT_FOLDER else f" --out {shlex.quote(str(folder))}"
                return f"{usual}, or download it with: syntaxlens data {corpus.name}{out}"
    return usual
