import json

import pandas as pd
import pytest

import syntaxlens as sl
from syntaxlens.corpora.pairs.reader import TableOptions, read_pairs
from syntaxlens.corpora.pairs.stimuli import read_stimuli

GOOD, BAD = 'She said "no", twice.', 'She say "no", twice.'
BLIMP = {"sentence_good": GOOD, "sentence_bad": BAD, "UID": "u", "linguistics_term": "t"}


def written(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def read(*sources, **options):
    return read_pairs(sources, TableOptions(**options))


@pytest.mark.parametrize(
    ("text", "paradigm"),
    [
        (json.dumps(BLIMP), "u"),
        (f"True\t{GOOD}\nFalse\t{BAD}", "mine"),
        (f"\ufeffTRUE\t{GOOD}\r\n\r\nFALSE\t{BAD}\r\n", "mine"),
        ('TRUE;"She said ""no"", twice."\nFALSE;"She say ""no"", twice."', "mine"),
        (f"UID\tBad\tGood\n7\t{BAD}\t{GOOD}\n", "mine"),
        (
            pd.DataFrame([{"grammatical": GOOD, "ungrammatical": BAD, "paradigm": "p"}]).to_csv(),
            "p",
        ),
    ],
)
def test_each_format_gives_the_pair(tmp_path, text, paradigm):
    (pair,) = read(written(tmp_path / "mine.txt", text)).pairs
    assert (pair.good, pair.bad, pair.paradigm) == (GOOD, BAD, paradigm)


def test_tables_in_memory_and_named_columns():
    frame = pd.DataFrame([{"a": BAD, "b": GOOD, "kind": "k"}])
    pairs = read([(GOOD, BAD)]).pairs + read(frame, good="b", bad="a", paradigm="kind").pairs
    assert [(p.good, p.bad, p.paradigm) for p in pairs] == [
        (GOOD, BAD, "table 1"),
        (GOOD, BAD, "k"),
    ]


def test_files_of_one_name_are_two_paradigms_and_each_has_the_limit(tmp_path):
    for language in ("de", "en"):
        written(tmp_path / language / "simple.txt", "True\ta\nFalse\tb\nTrue\tc\nFalse\td\n")
    written(tmp_path / "LICENSE", "free")
    found = [(pair.paradigm, pair.good) for pair in read(tmp_path, limit=1).pairs]
    assert found == [("de/simple", "a"), ("en/simple", "a")]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("True\ta\nTrue\tb\nFalse\tc\n", 1, "no False line"),
        ("True\ta\nFalse\tb\nTrue\tc\n", 3, "no False line"),
        ("True\ta\nFalse\tb\nFalse\tc\n", 3, "no True line"),
        ("True\ta\nFalse\tb\nMaybe\tc\n", 3, "neither True nor False"),
        ("True\ta\nFalse\tb\nTrue\tc\nFalse\t\n", 3, "bad sentence is empty"),
        ("good,bad\na,b\n,c\n", 3, "good sentence is empty"),
    ],
)
def test_a_faulty_pair_is_refused_or_on_request_counted(tmp_path, text, line, cause):
    path = written(tmp_path / "pairs.txt", text)
    with pytest.raises(sl.SyntaxlensError, match=f"line {line}: .*{cause}.*--skip-bad"):
        read(path)
    with pytest.warns(sl.SyntaxlensWarning, match=cause):
        found = read(path, skip_bad=True)
    assert (len(found.pairs), found.skipped) == (1, {"a row is faulty": 1})


def test_identical_sentences_are_skipped_and_counted():
    with pytest.warns(sl.SyntaxlensWarning, match="1 pair skipped.*record 2"):
        found = read([("a", "b"), ("c", " c")])
    assert (len(found.pairs), sum(found.skipped.values())) == (1, 1)
    with pytest.raises(sl.SyntaxlensError, match="no pair can be scored"):
        read([("c", "c")])


def test_unknown_columns_are_named(tmp_path):
    with pytest.raises(sl.SyntaxlensError, match=r"--good and --bad \(the columns are: x, y\)"):
        read(written(tmp_path / "pairs.csv", "x,y\na,b\n"))


def test_the_real_sets(shared):
    with pytest.warns(sl.SyntaxlensWarning, match="principle_A_case_2.jsonl, line 106"):
        blimp = read(shared / "data/pairs/blimp")
    assert (len(blimp.pairs), len({pair.paradigm for pair in blimp.pairs})) == (67 * 200 - 1, 67)
    clams = read(shared / "data/pairs/clams").pairs
    assert (len(clams), clams[-1].paradigm) == (1080, "en_evalset/simple_agrmt")


@pytest.mark.parametrize(
    ("name", "text", "columns"),
    [
        ("a.txt", f"{GOOD}\n\n{BAD}\n", {"sentence": GOOD}),
        ("a.csv", pd.DataFrame({"Text": [GOOD, BAD]}).to_csv(index=False), {"Text": GOOD}),
        ("a.txt", f"item\tsentence\n01\t{GOOD}\n02\t{BAD}\n", {"item": "01", "sentence": GOOD}),
        (
            "a.txt",
            f"True\t{GOOD}\nFalse\t{BAD}\n",
            {"paradigm": "a", "pair": "1", "version": "good", "sentence": GOOD},
        ),
    ],
)
def test_stimuli_keep_their_columns(tmp_path, name, text, columns):
    first, second = read_stimuli([written(tmp_path / name, text)], None, TableOptions())
    assert (first.text, second.text, first.columns) == (GOOD, BAD, columns)


@pytest.mark.parametrize(
    ("text", "sentence", "columns"),
    [
        (",n,n,text\nr1,1, 2,a b\n", "a b", {"": "r1", "n": "1", "n...3": " 2"}),
        (",n,n,good,bad\nr1,1, 2,a b,c\n", "a b", {"": "r1", "n": "1", "n...3": " 2"}),
        ('text\n"a,\nb"\n', "a,\nb", {}),
        ("TRUE;a b\nFALSE;c\n", "a b", {"version": "good"}),
    ],
)
def test_no_cell_of_a_stimulus_is_lost(tmp_path, text, sentence, columns):
    first, *_ = read_stimuli([written(tmp_path / "a.txt", text)], None, TableOptions())
    assert first.text == sentence
    assert first.columns.items() >= columns.items()


def test_a_mistyped_paradigm_is_pointed_out():
    with pytest.warns(sl.SyntaxlensWarning, match=r"'gaps' and 'Gaps\.' count as two"):
        read([{"good": "a", "bad": "b", "paradigm": name} for name in ("gaps", "Gaps.")])


def test_no_option_is_passed_over():
    with pytest.raises(sl.SyntaxlensError, match="a table's columns"):
        read(good="a", bad="b")
    with pytest.warns(sl.SyntaxlensWarning, match="1 faulty row"):
        assert len(read([("a", "b"), ("c",)], skip_bad=True).pairs) == 1


def test_a_table_without_a_known_column_is_not_read_as_sentences(tmp_path):
    path = written(tmp_path / "a.csv", "item,words\n1,Cats sleep.\n")
    with pytest.raises(sl.SyntaxlensError, match="--column"):
        read_stimuli([path], None, TableOptions())
    with pytest.raises(sl.SyntaxlensError, match="a treebank"):
        read_stimuli(
            [written(tmp_path / "a.txt", "(S (NP (N a)) (VP (V b)))")], None, TableOptions()
        )
    assert read_stimuli([path], "words", TableOptions())[0].text == "Cats sleep."
