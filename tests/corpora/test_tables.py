import csv
import gzip
import io
import json
import re
import zipfile

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from syntaxlens.corpora.limits import MAX_LINE_LENGTH
from syntaxlens.corpora.tasks.rows import read_table
from syntaxlens.errors import SyntaxlensError, SyntaxlensWarning

CLEAN = [("café, n/a", "pos"), ("n/a", "neg")]
FRAME = pd.DataFrame(CLEAN, columns=["text", "label"])


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def cells(content, encoding=None):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return [row.cells for row in read_table(path, ["label"], encoding).rows]

    return cells


@pytest.mark.parametrize(
    "content",
    [
        'text,label\n"café, n/a",pos\nn/a,neg\n',
        '\ufeffText,LABEL\r\n"café, n/a", pos\r\n\r\n,\r\nn/a,neg',
        "text;label;;\ncafe\u0301, n/a;pos;;\nn/a;neg;;\n",
        "text\tlabel\ncafé, n/a\tpos\nn/a\tneg\n".encode("utf-16"),
        '"text"\t"label"\n"café, n/a"\t"pos"\n"n/a"\t"neg"\n',
        '[{"text": "café, n/a", "label": "pos"},\n {"label": "neg", "text": "n/a"}]',
        # The bytes become the test's name, which must be the same in every test process.
        gzip.compress("text|label\ncafé, n/a|pos\nn/a|neg\n".encode(), mtime=0),
        '{"text": "café, n/a", "label": "pos"}\n\n{"label": "neg", "text": "n/a"}',
        '{"text": "cafe\\u0301, n/a", "label": "pos"}\n{"label": "neg", "text": "n/a"}',
    ],
)
def test_every_way_of_saving_gives_the_same_rows(read, content):
    assert read(content) == CLEAN


def test_a_title_above_the_header_is_passed_over_aloud(read):
    with pytest.warns(SyntaxlensWarning, match="header is on line 3"):
        assert read("Reviews, 2024;\n\ntext;label\ncafé, n/a;pos\nn/a;neg\n") == CLEAN


def test_a_legacy_encoding_must_be_named(read):
    content = "text;label\ncafé, n/a;pos\nn/a;neg\n".encode("cp1252")
    assert read(content, "cp1252") == CLEAN
    with pytest.raises(SyntaxlensError, match="--encoding"):
        read(content)


@pytest.mark.parametrize("delimiter", ",\t;")
@pytest.mark.parametrize(
    "texts",
    [
        ['"opens', "plain", "more", "end"],
        ['"opens', 'says "hi" twice', '"opens', 'a 12" disc'],
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_a_stray_quote_swallows_no_rows(read, delimiter, texts, order):
    rows = [(text, "pos")[::order] for text in texts]
    lines = [delimiter.join(row) for row in [("text", "label")[::order], *rows]]
    assert read("\n".join(lines)) == rows


@pytest.mark.parametrize(
    ("body", "rows"),
    [
        ('a,1.5\n"On May 3\nFine",4.5', [("a", "1.5"), ("On May 3\nFine", "4.5")]),
        ('"Hi" she said,pos\n"a, b",neg', [('"Hi" she said', "pos"), ("a, b", "neg")]),
        ('"Hi" she said,"a, b"', [('"Hi" she said', "a, b")]),
        ('"Hi" she said,"a\nb"', [('"Hi" she said', "a\nb")]),
        ('"a\nb",pos,,\nc,neg,,', [("a\nb", "pos"), ("c", "neg")]),
        (' "a,\nb"  , pos\n"""c"" , d" , neg', [("a,\nb", "pos"), ('"c" , d', "neg")]),
        ('"Hi\nyes, you\nbye",pos\nc,neg', [("Hi\nyes, you\nbye", "pos"), ("c", "neg")]),
    ],
)
def test_quoted_fields_are_told_from_stray_quotes(read, body, rows):
    assert read(f"text,label\n{body}\n") == rows


@pytest.mark.parametrize(
    "body",
    [
        '"opens,rare\nb,pos\ncloses",pos',
        '"opens,pos\ncloses",neg',
        '"a,pos,\nb",pos,',
    ],
)
def test_lines_that_may_be_rows_are_read_as_csv_reads_them_but_not_in_silence(read, body):
    text = f"text,label\na,pos\n{body}\n"
    with pytest.warns(
        SyntaxlensWarning, match="line 3: quotes join lines into one row, in 1 place "
    ):
        assert read(text) == [tuple(row[:2]) for row in csv.reader(io.StringIO(text))][1:]


def test_a_file_gets_one_warning_of_joined_lines(read):
    with pytest.warns(SyntaxlensWarning, match="line 2: .* in 50 places") as caught:
        assert len(read("text,label\n" + '"a,pos\nb",neg\n' * 50)) == 50
    assert len(caught) == 1


def test_texts_of_several_lines_after_their_label_are_no_cause_for_doubt(read):
    rows = read("label,text\npos,short\n" + 'pos,"first line\nsecond line"\n' * 3)
    assert len(rows) == 4


def test_one_stray_quote_makes_all_quotes_between_tabs_text(read):
    assert read('text\tlabel\n"Hi"\tpos\na 12" disc\tneg') == [
        ('"Hi"', "pos"),
        ('a 12" disc', "neg"),
    ]


def test_a_column_name_may_hold_a_line_break(read):
    assert read('"the\ntext",label\n"café, n/a",pos\nn/a,neg\n') == CLEAN


def test_a_field_may_be_longer_than_the_csv_module_allows(read):
    limit = csv.field_size_limit()
    text = "a,\n" * limit + "z"
    assert read(f'text,label\n"{text}",pos\n') == [(text, "pos")]
    assert csv.field_size_limit() == limit


TEXT = st.text('ab ,;\t\n"', min_size=1).map(lambda text: f"x{text}x")


@given(st.lists(TEXT, min_size=1, max_size=6), st.sampled_from(",;\t"))
@pytest.mark.filterwarnings("ignore:.*quotes join")
def test_what_the_csv_module_writes_is_read_back(read, texts, delimiter):
    rows = [(text, "pos") for text in texts]
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter).writerows([("text", "label"), *rows])
    assert read(stream.getvalue()) == rows


@given(st.text('a1,;\t\n" {}:'))
@pytest.mark.filterwarnings("ignore::syntaxlens.errors.SyntaxlensWarning")
def test_any_text_gives_a_rectangle_or_our_error(read, text):
    try:
        rows = read(text)
    except SyntaxlensError as error:
        assert error.file
    else:
        assert len({len(row) for row in rows}) == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("text,label\n", "no rows"),
        ("just words\n", "no header"),
        ("[]", "no rows"),
        ('// by me\n[{"text": "a", "label": 1}]', "line 1: this is not JSON"),
        ('text,label\na,pos\n"b, c"\n', "line 3: this row has 1 fields.*--skip-bad"),
        ('text,label\n"Hi" all,pos\n"b, c"\n', "line 3: this row has 1 fields"),
        ('text,label\na,pos\n"On May 3, 2019\nor so, 2"\n', "line 3: this row has 1 fields"),
        ('[{"text": "a", "label": 1}, 7]', "record 2: this row has no named fields"),
        ('{"train": [{"label": 1}], "dev": [{"label": 1}]}', r"several tables \(train, dev\)"),
        ('{"text": ["a", "b"], "label": [1]}', "columns differ in length"),
        (b"PK\x03\x04 and no more", "a damaged one"),
        ("text,label\na,pos\nb\n", "line 3: this row has 1 fields and the header 2"),
        ('text,label\n"a\nb",pos\nc,d,pos\n', "line 4: this row has 3 fields"),
        ('{"text": "a", "label": 1}\n{"text": \n', "line 2: this is not JSON"),
        ('{"text": "a", "label": 1}\n[1]\n', "line 2: this row has no named fields"),
    ],
)
def test_faults_are_named_with_their_line(read, content, message):
    with pytest.raises(SyntaxlensError, match=message):
        read(content)


@pytest.mark.parametrize(
    "content",
    [
        'text,label\na,1.5\n"Stayed on May 3, 2019\nGreat hotel",4.5\n',
        'label,text\npos, "Hi"\nneg, "opens\npos,closes"\n',
        'text\tlabel\n"two\nlines"\tpos\na 12" disc\tneg\n',
        'the text, as typed, in full;label\n"a;b";pos\n',
    ],
)
def test_valid_csv_is_read_as_csv_reads_it(read, content):
    delimiter = re.search("[\t,;](?=label|text)", content)[0]
    _, *rows = csv.reader(io.StringIO(content), delimiter=delimiter, strict=True)
    assert read(content) == [tuple(cell.strip() for cell in row) for row in rows]


def test_a_space_after_each_comma_belongs_to_no_field(read):
    assert read('"text", "label"\n"café, n/a", "pos"\n"n/a", "neg"\n') == CLEAN
    assert read('text, label\n"a", "pos"\n') == [("a", "pos")]


def test_files_that_were_joined_have_one_header(read):
    with pytest.warns(SyntaxlensWarning, match="line 3: the header stands here again"):
        assert read("\ufefftext,label\na,pos\n" * 2) == [("a", "pos")] * 2


def test_cells_under_no_name_are_pointed_out(read):
    with pytest.warns(SyntaxlensWarning, match=r"line 3: 1 row.s. .* past the last named column"):
        assert read("text,label,\na,pos,\nb,neg,check\n") == [("a", "pos"), ("b", "neg")]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({"version": 1, "data": FRAME.to_dict("records")}, indent=1),
        json.dumps({"authors": [{"name": "A"}], "rows": FRAME.to_dict("records")}),
        json.dumps({"labels": ["neg", "pos"], "data": FRAME.to_dict("records")}),
        json.dumps(FRAME.to_dict("list")),
        *(FRAME.to_json(orient=layout) for layout in ("columns", "index", "split")),
        FRAME.to_json(orient="table", index=False),
    ],
)
def test_every_layout_of_json_gives_the_same_rows(read, content):
    assert read(content) == CLEAN


def test_json_alone_may_have_one_long_line(read):
    text = "a" * (MAX_LINE_LENGTH // 2)
    assert read(json.dumps([{"text": text, "label": 1}] * 3)) == [(text, "1")] * 3
    with pytest.raises(SyntaxlensError, match="line 2: a line has more than 5,000,000"):
        read(f"text,label\n{text * 3},1")


def workbook(**sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def test_a_workbook_is_a_table(read):
    rows = [["text", "label"], ["two_x000D_\nlines", 1.5], [], [1984, True], ["a", "#N/A"], ["b"]]
    cells = [("two\nlines", "1.5"), ("1984", "True"), ("a", "#N/A"), ("b", "")]
    assert read(workbook(reviews=rows, empty=[])) == cells


def test_a_workbooks_title_and_other_sheets_are_passed_over_aloud(read):
    reviews = [["Reviews"], [], ["text", "label"], *CLEAN]
    with pytest.warns(SyntaxlensWarning) as caught:
        assert read(workbook(notes=[["by", "me"]], reviews=reviews)) == CLEAN
    assert "the sheet 'reviews' is read, and not notes" in str(caught[0].message)
    assert "header is on line 3" in str(caught[1].message)


def test_a_sheet_that_understates_its_size_is_read_whole(read):
    content = io.BytesIO()
    FRAME.to_excel(content, index=False)
    changed = io.BytesIO()
    with zipfile.ZipFile(content) as whole, zipfile.ZipFile(changed, "w") as copy:
        assert b'"A1:B3"' in whole.read("xl/worksheets/sheet1.xml")
        for name in whole.namelist():
            copy.writestr(name, whole.read(name).replace(b'"A1:B3"', b'"A1:B2"'))
    assert read(changed.getvalue()) == CLEAN


@pytest.mark.parametrize(
    ("limit", "content"),
    [
        ("rows.MAX_TABLE_SIZE", "text,label\n" + "a,pos\n" * 9),
        ("workbook.MAX_TABLE_SIZE", workbook(reviews=CLEAN)),
        ("workbook.MAX_WORKBOOK_CELLS", workbook(reviews=CLEAN * 20)),
    ],
    ids=["characters", "bytes", "cells"],
)
def test_a_table_past_a_limit_is_refused(read, monkeypatch, limit, content):
    monkeypatch.setattr(f"syntaxlens.corpora.tasks.{limit}", 50)
    with pytest.raises(SyntaxlensError, match=r"more than 50 \w+, the limit"):
        read(content)
