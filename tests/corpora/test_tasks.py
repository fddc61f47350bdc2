import pytest
from task_data import toy_rows, write_rows

from syntaxlens.corpora.tasks.data import read_dev, read_task_data
from syntaxlens.corpora.tasks.task import named_task
from syntaxlens.errors import SyntaxlensError, SyntaxlensWarning

PAIRS = "sentence1;sentence2;label\n"


@pytest.fixture
def read(tmp_path):
    def dev(content, task="custom", skip_bad=False, **columns):
        (tmp_path / "dev.csv").write_text(content)
        return read_dev(named_task(task, **columns), tmp_path, skip_bad=skip_bad)

    return dev


@pytest.mark.parametrize(
    ("task", "train", "dev"),
    [("STS-B", 5749, 1500), ("qnli", 9500, 5463), ("mnli", 9500, 9815), ("qqp", 19000, 4000)],
)
def test_glue_has_all_its_rows(shared, task, train, dev):
    found = read_task_data(named_task(task), shared / "data/glue")
    assert (len(found.train), len(found.dev)) == (train, dev)
    assert all(len(pair) == 2 and all(pair) for pair in found.train.texts)
    if task == "mnli":
        assert sum(pair[1] == "n/a" for pair in found.train.texts) == 2


def test_labels_are_known_in_any_letter_case(read):
    content = "Question;Sentence;LABEL\na;b;Not Entailment\nc;d;ENTAILMENT\n"
    assert read(content, "qnli")[1].labels == (1, 0)
    task, examples = read("text;label\na;pos\nb;Neg\nc;ＰＯＳ\nd;neg.\n")
    assert (task.classes, examples.labels) == (("Neg", "pos"), (1, 0, 1, 0))


def test_a_class_of_one_row_is_pointed_out(read):
    with pytest.warns(SyntaxlensWarning, match="have one row, such as 'pso'"):
        read("text;label\n" + "a;pos\nb;neg\n" * 30 + "c;pso\n")


def test_signs_keep_classes_apart(read):
    task, examples = read("text;label\na;-1\nb;1\nc;1.0\nd;0\n")
    assert (task.classes, examples.labels) == (("-1", "0", "1"), (0, 2, 2, 1))
    assert read("text;label\na;A-\nb;A\nc;A+\n")[1].labels == (2, 0, 1)


@pytest.mark.parametrize(
    ("task", "cells", "numbers"),
    [
        ("stsb", ["4,750", "1,250"], (4.75, 1.25)),
        ("custom", ["1,250", "0,5"], (1.25, 0.5)),
        ("custom", ["1.250", "-2.5e1"], (1.25, -25)),
    ],
)
def test_decimal_commas_and_points(read, task, cells, numbers):
    assert read(PAIRS + "".join(f"a;b;{cell}\n" for cell in cells), task)[1].labels == numbers


@pytest.mark.parametrize(
    ("content", "task", "message"),
    [
        ("sentence1;label\na;neutral\n", "mnli", "no column 'sentence2'"),
        ("sentence1;sentence2\na;b\n", "mnli", "no column of labels"),
        ("id;review;label\n1;a;x\n", "custom", "name each with --text.*id, review, label"),
        ('{"text": ["a", "b"], "label": 1}', "custom", "'text' holds lists"),
        ("text;Text;label\na;b;x\n", "custom", "two columns are named 'text'"),
        (PAIRS + "a;b;neutral\na;b;nuetral\n", "mnli", "line 3: unknown label 'nuetral'"),
        (PAIRS + "a;b;0\n", "mnli", "unknown label '0'"),
        (PAIRS + "a;b;\n", "qqp", "line 2: this row has no label"),
        (PAIRS + "a;b;45\n", "stsb", "line 2: '45' is out of range"),
        (PAIRS + "a;b;1,5\na;b;2,5\na;b;tbd\n", "custom", "line 4: 'tbd' is not a number"),
        (PAIRS + "a;b;1,5%\na;b;2%\na;b;0,3\n", "custom", "line 4: '0,3' has another unit"),
        (PAIRS + "a;b;1,250\na;b;1,250,000\n", "custom", "line 3: '1,250,000' groups its"),
        (PAIRS + "a;b;1.250\na;b;2,5\n", "custom", "line 2: '1.250' may be thousands"),
        ('text,label\na,"1,250"\nb,"2,000"\n', "custom", "'1,250' may be thousands"),
    ],
)
def test_bad_tables_are_refused(read, content, task, message):
    with pytest.raises(SyntaxlensError, match=message):
        read(content, task)


def test_whole_numbers_are_classes_unless_told(read):
    content = "id;review;stars\n" + "".join(f"{n};a;{n}\n" for n in range(1, 6))
    with pytest.warns(SyntaxlensWarning, match="--target number"):
        assert len(read(content, text="review", label="stars")[0].classes) == 5
    task, examples = read(content, text="review", label="stars", target="number")
    assert (task.classes, examples.labels) == ((), (1, 2, 3, 4, 5))


def test_a_dev_class_that_training_lacks_is_refused():
    data = {"train": toy_rows(4), "dev": [{"text": "a", "label": "meh"}]}
    with pytest.raises(SyntaxlensError, match="the dev data, line 1: unknown label 'meh'"):
        read_task_data(named_task("custom"), data)


def test_one_table_is_split_with_no_text_on_both_sides(tmp_path):
    path = write_rows(tmp_path / "all.tsv", toy_rows(100) * 2)
    with pytest.warns(SyntaxlensWarning, match="20 of its 200 rows are held out"):
        found = read_task_data(named_task("custom"), path)
        assert read_dev(named_task("custom"), path)[1] == found.dev
    assert not set(found.train.texts) & set(found.dev.texts)


def test_a_data_frame_is_a_table():
    import pandas as pd

    rows = toy_rows(6)
    with pytest.warns(SyntaxlensWarning, match="6 of 6 dev examples are also in the training"):
        found = read_task_data(named_task("custom"), {"train": pd.DataFrame(rows), "dev": rows})
    assert found.train == found.dev


@pytest.mark.filterwarnings("ignore:.*also in the training data")
def test_without_data_glue_comes_from_the_hub(tmp_path, monkeypatch):
    """A local dataset in the hub's layout, whose class numbers are not in our order."""
    datasets = pytest.importorskip("datasets")
    names = datasets.ClassLabel(names=["contradiction", "entailment", "neutral"])
    rows = {"premise": ["a", "b"], "hypothesis": ["c", "d"], "label": [0, 1], "idx": [0, 1]}
    table = datasets.Dataset.from_dict(rows).cast_column("label", names)
    hub, card = tmp_path / "glue", "---\nconfigs:\n- config_name: mnli\n  data_files:\n"
    for split in ("train", "validation_matched"):
        table.to_parquet(hub / f"{split}.parquet")
        card += f"  - split: {split}\n    path: {split}.parquet\n"
    (hub / "README.md").write_text(card + "---\n")
    load, places = datasets.load_dataset, {"nyu-mll/glue": str(hub)}
    monkeypatch.setattr(datasets, "load_dataset", lambda name, task: load(places[name], task))
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)

    found = read_task_data(named_task("mnli"), None)
    assert found.dev.texts == (("a", "c"), ("b", "d"))
    assert [found.task.classes[i] for i in found.train.labels] == ["contradiction", "entailment"]
    with pytest.raises(SyntaxlensError, match=r"cannot get GLUE from the hub.*--data"):
        read_task_data(named_task("qqp"), None)


def labelled(*labels):
    return "text;label\n" + "".join(f"film {n};{label}\n" for n, label in enumerate(labels))


@pytest.mark.parametrize("classes", [("neg", "pos"), ("0", "1")])
@pytest.mark.parametrize(
    "mark", ["", "#N/A", "#N/D", "#DIV/0!", "#WERT!", "NaN", "nan", "inf", "NA", "NULL", "-", "?"]
)
def test_a_mark_for_no_label_is_no_class(read, classes, mark):
    content = labelled(classes[0], mark, classes[1])
    with pytest.raises(SyntaxlensError, match=r"line 3: this row has no label.*--skip-bad"):
        read(content)
    with pytest.warns(SyntaxlensWarning, match=r"passed over 1 faulty row: .*line 3"):
        task, examples = read(content, skip_bad=True)
    assert (task.classes, examples.texts) == (classes, (("film 0",), ("film 2",)))


@pytest.mark.parametrize(
    "classes", [("+", "-"), ("+", "-", "0"), (".", "!", "?"), ("-1", "0", "1"), ("#fun", "#sad")]
)
def test_classes_that_look_like_such_marks_stay(read, classes):
    assert read(labelled(*classes))[0].classes == classes


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        (("missing", "0", "1"), "'missing' is unlike the other labels"),
        (("neg", "pos", "1"), "'1' is unlike the other labels"),
        (("mild", "None"), "'None' is unlike the other labels"),
        (("0%", "10%", "50%"), "--target number"),
        (("1.5kg", "2kg", "3kg"), "--target number"),
    ],
)
def test_odd_classes_are_pointed_out_unless_asked_for(read, classes, message):
    with pytest.warns(SyntaxlensWarning, match=message):
        assert read(labelled(*classes))[0].classes == classes
    assert read(labelled(*classes), target="class")[0].classes == classes


def test_a_class_may_be_spelled_in_several_ways(read):
    content = labelled("+1", "−1", "1.000000e+00", "-1.0", "1\u200b", "-1.00e+00")
    assert read(content)[1].labels == (1, 0) * 3


def test_the_only_other_column_is_the_text(read):
    assert read(",review,label\n0,fine,pos\n")[1].texts == (("fine",),)
    with pytest.warns(SyntaxlensWarning, match="'id' holds only numbers"):
        read("id,label\n0,pos\n")


def test_a_doubtful_mark_is_a_class_on_request(read):
    with pytest.raises(SyntaxlensError, match="if that is a class, give --target class"):
        read(labelled("EU", "NA"))
    with pytest.warns(SyntaxlensWarning, match="'NA' is read as a class"):
        assert read(labelled("EU", "NA"), target="class")[0].classes == ("EU", "NA")


@pytest.mark.parametrize("form", ["{}%", "{} %", "${}", "{} €", "{} stars", "{}/100"])
def test_numbers_may_have_a_unit(read, form):
    assert read(labelled(form.format("2,5"), form.format(4)))[1].labels == (2.5, 4)
    with pytest.warns(SyntaxlensWarning, match="read as a quantity"):
        assert read(labelled(*map(form.format, range(30))))[1].labels == tuple(range(30))


@pytest.mark.parametrize("last", [";30", "Summe;30", "Total:;99", "Average;2,4"])
def test_a_row_of_totals_is_no_example(read, last):
    content = labelled(*["1,5", "3,5"] * 6) + last
    with pytest.raises(SyntaxlensError, match=r"line 14: this row (has no text|sums up)"):
        read(content)
    with pytest.warns(SyntaxlensWarning, match="passed over 1 faulty row"):
        assert read(content, skip_bad=True)[1].labels == (1.5, 3.5) * 6
    assert len(read(labelled(*["1,5", "3,5"] * 6) + "Average;3,5")[1]) == 13


def test_a_count_below_named_classes_is_no_class(read):
    with pytest.raises(SyntaxlensError, match="line 6: this row sums up"):
        read(labelled("neg", "pos", "neg", "pos") + "Total;4")


def test_every_kind_of_faulty_row_is_counted_but_not_all_rows_may_go(read):
    content = PAIRS + "a;b;neutral\na;b\na;b;nuetral\n;;neutral\na;b;-\nc;d;entailment\n"
    with pytest.warns(SyntaxlensWarning, match="passed over 4 faulty rows"):
        assert read(content, "mnli", skip_bad=True)[1].labels == (1, 0)
    with pytest.warns(SyntaxlensWarning, match="line 1: this is not JSON"):
        assert len(read('{"text": \n{"text": "a", "label": 1}', skip_bad=True)[1]) == 1
    with pytest.raises(SyntaxlensError, match="line 2: unknown label '0'"):
        read(PAIRS + "a;b;0\n", "mnli", skip_bad=True)


@pytest.mark.parametrize(("name", "cell"), [("hypothesis", "b"), ("reply", "not at all")])
def test_a_second_column_of_text_is_not_left_out_in_silence(read, name, cell):
    content = f"id;text;{name};label\nx1;a;{cell};0\nx2;a;{cell}!;1\n"
    with pytest.warns(SyntaxlensWarning, match=f"'{name}' holds text.*--text text --text {name}"):
        assert read(content)[0].unused == ("id", name)
    assert read(content, text=["text", name])[1].texts[0] == ("a", cell)
    assert read(content, text="text")[1].texts[0] == ("a",)


def test_a_datasets_classes_keep_its_order_and_minus_one_is_none():
    datasets = pytest.importorskip("datasets")
    names = ["not_equivalent", "equivalent"]
    features = {"text": datasets.Value("string"), "label": datasets.ClassLabel(names=names)}
    columns = {"text": ["a", "b", "c"], "label": [1, -1, 0]}
    data = {"dev": datasets.Dataset.from_dict(columns, datasets.Features(features))}
    with pytest.raises(SyntaxlensError, match="line 2: this row has no label"):
        read_dev(named_task("custom"), data)
    with pytest.warns(SyntaxlensWarning, match="passed over 1 faulty row"):
        task, examples = read_dev(named_task("custom"), data, skip_bad=True)
    assert (list(task.classes), examples.labels) == (names, (1, 0))
