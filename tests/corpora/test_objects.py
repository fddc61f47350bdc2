"""Other libraries' objects. Those of spaCy and datasets, which tests lack, have stand-ins."""

from types import SimpleNamespace

import pytest
from nltk import DependencyGraph, Tree
from nltk.corpus.reader import BracketParseCorpusReader

from syntaxlens import SyntaxlensError, read_treebank
from syntaxlens.corpora.text.inputs import _from_library
from syntaxlens.corpora.treebanks.reader import BUILT_IN

TREE = "(S (NP (DT The) (NN cat)) (VP (VBD sat)) (. .))"


class Dataset(list):
    def __init__(self, rows, **features):
        super().__init__(rows)
        self.column_names = list(rows[0])
        self.features = features


class Doc(list):
    label = 0

    def __init__(self, rows, parsed=True):
        super().__init__(
            SimpleNamespace(i=i, text=text, pos_=tag, dep_=relation, is_space=text.isspace())
            for i, (text, tag, _, relation) in enumerate(rows)
        )
        for token, (_, _, ancestors, _) in zip(self, rows, strict=True):
            token.ancestors = [self[index] for index in ancestors]
        self.doc, self.sents, self.has_annotation = self, [self], lambda _: parsed
        self.text = " ".join(token.text for token in self).replace(" .", ".")


def assert_cats_sleep(source):
    (sentence,) = read_treebank(source).sentences
    assert (sentence.tokens, sentence.words) == (("Cats", "sleep", "."), ("Cats", "sleep"))
    assert (sentence.governors, sentence.relations) == ((1, -1, 1), ("nsubj", "root", "punct"))


def test_an_nltk_corpus_equals_its_file(tmp_path, monkeypatch):
    monkeypatch.setattr("nltk.data.path", [str(tmp_path)])
    trees = [line for line in BUILT_IN.read_text().splitlines() if line.startswith("(")]
    (tmp_path / "a.mrg").write_text("\n".join(trees))
    corpus = BracketParseCorpusReader(str(tmp_path), ["a.mrg"])
    assert read_treebank(corpus).digest == read_treebank().digest
    assert read_treebank(corpus.parsed_sents()).digest == read_treebank().digest


def test_nltk_trees_alone_or_several(read):
    tree = Tree.fromstring(f"( {TREE})")
    assert read_treebank(tree).digest == read(TREE).digest
    assert read_treebank(tree, (tree for _ in range(2))).digest == read(TREE * 3).digest


def test_nltk_leaves_may_be_brackets_or_tagged_pairs():
    tree = Tree("S", [Tree("NP", [("New York", "NNP")]), Tree("-LRB-", ["("])])
    assert read_treebank(tree).sentences[0].tokens == ("New York", "(")


def test_an_nltk_tree_that_holds_itself_is_refused():
    tree = Tree("S", [])
    tree.append(tree)
    with pytest.raises(SyntaxlensError, match="nested more than"):
        read_treebank(tree)


def test_an_nltk_dependency_graph():
    assert_cats_sleep(DependencyGraph("Cats NNS 2 nsubj\nsleep VBP 0 ROOT\n. . 2 punct"))


def test_a_spacy_document():
    rows = [
        ("Cats", "NOUN", [2], "nsubj"),
        ("\n", "SPACE", [0, 2], "dep"),
        ("sleep", "VERB", [], "ROOT"),
    ]
    document = Doc([*rows, (".", "PUNCT", [2], "punct")])
    assert_cats_sleep(document)
    for sentences in (
        read_treebank(document).sentences,
        _from_library([document], tokenized=False),
    ):
        assert [item.space_after for item in sentences] == [(True, False, True)]
    with pytest.raises(SyntaxlensError, match="pipeline that has a parser"):
        read_treebank(Doc(rows, parsed=False))


def test_text_to_parse_keeps_each_library_s_own_tokens():
    tree = Tree.fromstring("(S (NP (-NONE- *)) (VB Go) (RB now))")
    document = Doc([("It's", "", [], ""), ("\n", "", [], ""), ("late.", "", [], "")], parsed=False)
    datasets = [Dataset([{"tokens": ["a b", "c"]}]), Dataset([{"sentence": "Go. Go on."}])]
    found = list(_from_library([tree, document, *datasets], tokenized=False))
    assert [sentence.id for sentence in found] == ["1", "2", "3", "4", "5"]
    assert [sentence.tokens for sentence in found] == [
        ("Go", "now"),
        ("It's", "late."),
        ("a b", "c"),
        ("Go", "."),
        ("Go", "on", "."),
    ]
    with pytest.raises(SyntaxlensError, match="pass the column"):
        list(_from_library([Dataset([{"premise": "a"}])], tokenized=False))


def test_a_dataset_of_dependencies():
    row = {
        "tokens": ["Catsleep", "Cats", "sleep", "."],
        "upos": [0, 1, 2, 3],
        "head": ["None", "2", "0", "2"],
        "deprel": ["_", "nsubj", "root", "punct"],
    }
    labels = SimpleNamespace(feature=SimpleNamespace(names=["_", "NOUN", "VERB", "PUNCT"]))
    assert_cats_sleep(Dataset([row], upos=labels))
    assert_cats_sleep([row])


def test_a_dataset_of_bracketed_strings(read):
    assert read_treebank(Dataset([{"text": "(a)", "gold": TREE}])).digest == read(TREE).digest


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (42, "cannot read trees from"),
        ([], "list is empty"),
        (TREE, "nltk.Tree.fromstring"),
        ({"text": "a"}, "holds no tree"),
        ([{"tree": TREE}, {"tree": TREE + ")"}], "line 2: one '\\)' too many"),
        ({"tokens": ["a", "b"], "head": [0]}, "differ in length"),
        ({"tokens": "a b", "head": 1}, "lists"),
        ({"tokens": ["a", "b"], "head": [-1, 0]}, "heads count from 1"),
        ({"tokens": ["a", "b"], "head": [2, 1]}, "cycle"),
    ],
)
def test_what_holds_no_trees_is_refused(source, cause):
    with pytest.raises(SyntaxlensError, match=cause):
        read_treebank(source)
