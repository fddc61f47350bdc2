"""Tables of named fields: JSON, JSON Lines, and data frames or datasets in memory."""

import json
import math
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from syntaxlens.corpora.files import normalize
from syntaxlens.corpora.tasks.table import Fault, Given, Row, TaskTable, holds_one_of
from syntaxlens.errors import SyntaxlensError

# Also below a comment or a Markdown fence, so that the refusal speaks of JSON.
JSON_START = re.compile(r"\s*+(?:(?://|```).*\n\s*+)*+(?:\{|\[\s*[\[\]{])")
_NOT_JSON = "this is not JSON; write an array of objects, or one whole object a line"


def table_of(data: Any, source: str) -> TaskTable:
    """A Hugging Face dataset, a pandas frame or a list of dicts, as a table."""
    records = data.to_dict("records") if hasattr(data, "iloc") else data
    if not isinstance(records, Iterable):
        raise SyntaxlensError("this is no table; give a path, a dataset or a data frame", source)
    # A dataset keeps classes as numbers, -1 for none, and their names in its features.
    features = getattr(data, "features", None)
    typed_columns = features.items() if isinstance(features, Mapping) else ()
    names = {key: dict(enumerate(of.names)) for key, of in typed_columns if hasattr(of, "names")}
    if names:
        records = ({**row, **{key: names[key].get(row[key]) for key in names}} for row in records)
    table = _from_records(source, enumerate(records, 1))
    if not table.rows and not table.faults:
        raise SyntaxlensError("this table has no rows; give one with data", source)
    return replace(table, classes={key: tuple(map(cell, names[key].values())) for key in names})


def read_json(text: str, landmarks: Collection[str], source: str) -> TaskTable:
    """One JSON value that holds the rows, or else one row a line."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        goes_on = getattr(error, "msg", "") == "Extra data" or "\n{" in text
        if goes_on and text.lstrip().startswith("{"):
            return _json_lines(text, source)
        raise SyntaxlensError(_NOT_JSON, source, getattr(error, "lineno", None)) from None
    records = _records_in(document, landmarks, source)
    return replace(_from_records(source, enumerate(records, 1)), in_array=True)


def _json_lines(text: str, source: str) -> TaskTable:
    records: list[tuple[int, object]] = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                records.append((number, json.loads(line)))
        except (ValueError, RecursionError):
            records.append((number, Fault(number, _NOT_JSON)))
    return _from_records(source, records)


def _records_in(document: Any, landmarks: Collection[str], source: str) -> list[Any]:
    """The rows of an array, of an object around one, or of the layouts that pandas writes."""
    if isinstance(document, list):
        return document
    values = list(document.values())
    arrays = [key for key, value in document.items() if _is_list_of(dict, value)]
    labelled = [key for key in arrays if holds_one_of(landmarks, document[key][0])]
    if holds_one_of(landmarks, document) and not labelled:
        if all(isinstance(column, list | dict) for column in values):
            return _by_column(document, source)
        return [document]
    if all(isinstance(row, dict) and holds_one_of(landmarks, row) for row in values):
        return values
    if isinstance(document.get("columns"), list) and _is_list_of(list, document.get("data")):
        names = list(map(str, document["columns"]))
        rows = document["data"]
        return [dict(zip(names, r, strict=True)) if len(r) == len(names) else r for r in rows]
    arrays = labelled or arrays
    if len(arrays) > 1:
        problem = f"this holds several tables ({', '.join(arrays[:5])[:100]})"
        raise SyntaxlensError(f"{problem}; save each as a file, such as train.json", source)
    return list(document[arrays[0]]) if arrays else [document]


def _is_list_of(kind: type, value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], kind)


def _by_column(columns: Mapping[str, Any], source: str) -> list[dict[str, object]]:
    """Each column is a list, or an object with a key for each row."""
    if len(set(map(len, columns.values()))) > 1:
        raise SyntaxlensError("the columns differ in length; give each a value a row", source)
    rows: dict[str, dict[str, object]] = {}
    for name, column in columns.items():
        for key, value in column.items() if isinstance(column, dict) else enumerate(column):
            rows.setdefault(str(key), {})[name] = value
    return list(rows.values())


def _from_records(source: str, records: Iterable[tuple[int, object]]) -> TaskTable:
    found, faults = [], []
    for number, (line, record) in enumerate(records, 1):
        if isinstance(record, Mapping):
            found.append((line, number, record))
        elif isinstance(record, Fault):
            faults.append(record)
        else:
            faults.append(Fault(line, "this row has no named fields; make it an object"))
    keys = list(dict.fromkeys(key for *_, record in found for key in record))
    given = {
        line: Given(number, tuple(written(record.get(key), source, line) for key in keys))
        for line, number, record in found
    }
    rows = tuple(Row(line, tuple(map(str.strip, row.cells))) for line, row in given.items())
    nested = frozenset(str(key) for *_, row in found for key in row if _is_nested(row[key]))
    header = tuple(map(str, keys))
    return TaskTable(source, header, rows, nested=nested, faults=tuple(faults), given=given)


def _is_nested(value: object) -> bool:
    return not isinstance(value, str) and isinstance(value, Collection)


def cell(value: object) -> str:
    return written(value).strip()


def written(value: object, source: str = "", line: int = 0) -> str:
    """A value as the text that a CSV file would hold."""
    is_nan = isinstance(value, float) and math.isnan(value)
    if value is None or is_nan or type(value).__name__ in ("NAType", "NaTType"):  # pandas's
        return ""
    return normalize(str(value), source, line)
