"""Trees as one table, with a row for each word or phrase beside the user's own columns."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, get_args

from syntaxlens.corpora.spacing import joined
from syntaxlens.corpora.text.stimuli import Stimuli, beside
from syntaxlens.draw.tidy import DIGITS, Cell, csv_texts
from syntaxlens.errors import SyntaxlensError, check_choice
from syntaxlens.trees import ROOT, Sentence

Rows = Literal["words", "phrases"]
Columns = dict[str, Sequence[Cell]]


def check_rows(rows: str, has_phrases: bool) -> None:
    check_choice("rows", rows, get_args(Rows))
    if rows == "phrases" and not has_phrases:
        raise SyntaxlensError("a dependency tree has no phrases; ask for rows of words")


def data_frame(sentences: Sequence[Sentence], stimuli: Stimuli | None, rows: Rows) -> Any:
    import pandas as pd

    check_rows(rows, all(item.brackets is not None for item in sentences))
    places = {row.line: at for at, row in enumerate(stimuli.table.rows)} if stimuli else {}
    found: dict[str, list[Cell]] = {}
    repeated: list[int] = []
    for sentence in sentences:
        columns = _columns(sentence, rows, stimuli)
        for name, cells in columns.items():
            found.setdefault(name, []).extend(cells)
        repeated += [places.get(sentence.line, 0)] * len(columns["sentence_id"])
    ours = pd.DataFrame(found)
    for name, cells in found.items():
        if None in cells and any(isinstance(cell, int) for cell in cells):
            ours[name] = pd.array(cells)  # which keeps whole numbers whole beside missing ones
    if stimuli is None:
        return ours
    theirs = stimuli.frame
    if theirs is None:
        own_rows = [stimuli.table.given[line].cells for line in places]
        theirs = pd.DataFrame(own_rows, columns=list(stimuli.table.header))
    theirs = theirs.iloc[repeated]
    ours.columns = beside(map(str, theirs.columns), found, "parse")
    frame = pd.concat([theirs.reset_index(drop=True), ours], axis=1)
    if stimuli.frame is not None and not stimuli.frame.index.equals(pd.RangeIndex(len(places))):
        frame.index = theirs.index
    return frame


def csv_pieces(sentences: Iterable[Sentence], stimuli: Stimuli | None, rows: Rows) -> Iterator[str]:
    """The text of each sentence's rows, the first under the header."""
    return csv_texts(_records(sentences, stimuli, rows))


def _records(
    sentences: Iterable[Sentence], stimuli: Stimuli | None, rows: Rows
) -> Iterator[list[Sequence[Cell]]]:
    header = stimuli.table.header if stimuli else ()
    for index, sentence in enumerate(sentences):
        columns = _columns(sentence, rows, stimuli)
        own = stimuli.table.given[sentence.line].cells if stimuli else ()
        records: list[Sequence[Cell]] = []
        if not index:
            records.append([*header, *beside(header, columns, "parse")])
        records += ([*own, *cells] for cells in zip(*columns.values(), strict=True))
        yield records


def _columns(sentence: Sentence, rows: Rows, stimuli: Stimuli | None) -> Columns:
    """A sentence without tokens has one row of missing values, so that no stimulus is lost."""
    columns = _words(sentence) if rows == "words" else _phrases(sentence)
    if not sentence.tokens:
        columns = dict.fromkeys(columns, (None,))
    length = len(next(iter(columns.values())))
    before: Columns = {}
    if stimuli:
        before["row"] = [stimuli.table.given[sentence.line].number] * length
    before["sentence_id"] = [sentence.id] * length
    if sentence.labelled:
        mean = round(sentence.confidence.mean, DIGITS) if sentence.confidence else None
        columns["sentence_confidence"] = [mean] * length
    return before | columns | {"note": ["; ".join(sentence.notes) or None] * length}


def _words(sentence: Sentence) -> Columns:
    tokens, missing = sentence.tokens, [None] * len(sentence.tokens)
    columns: Columns = {"word_id": range(1, len(tokens) + 1), "word": tokens}
    columns |= {"is_word": sentence.is_word, "space_after": sentence.space_after or missing}
    if sentence.labelled:
        columns["tag"] = sentence.tags or missing
    if sentence.brackets is not None:
        columns |= _among_phrases(sentence)
    if (governors := sentence.governors) is not None:
        columns["head"] = [governor + 1 for governor in governors]
        columns["head_word"] = [None if at == ROOT else tokens[at] for at in governors]
        if sentence.labelled:
            columns["relation"] = sentence.relations
            columns["confidence"], columns["head_confidence"] = _confidences(sentence, len(tokens))
    return columns


def _among_phrases(sentence: Sentence) -> Columns:
    """For each token, how many phrases hold, open and close at it, and the smallest of them."""
    size, brackets = len(sentence.tokens), sentence.brackets or ()
    depth, opens, closes, smallest = ([0] * size for _ in range(4))
    for index, (start, end, _) in enumerate(brackets):  # outer before inner
        opens[start] += 1
        closes[end - 1] += 1
        for token in range(start, end):
            depth[token] += 1
            smallest[token] = index
    columns: Columns = {"depth": depth, "opens": opens, "closes": closes}
    if sentence.labelled:
        labelled, _ = _confidences(sentence, len(brackets))
        columns["label"] = [brackets[index].label for index in smallest]
        columns["confidence"] = [labelled[index] for index in smallest]
    return columns


def _phrases(sentence: Sentence) -> Columns:
    brackets, tokens = sentence.brackets or (), sentence.tokens
    spaces = sentence.space_after or [True] * len(tokens)
    depths: list[int] = []
    ends_above: list[int] = []
    for start, end, _ in brackets:
        ends_above = [*(other for other in ends_above if other > start), end]
        depths.append(len(ends_above))
    columns: Columns = {
        "first": [item.start + 1 for item in brackets],
        "last": [item.end for item in brackets],
        "phrase": [joined(tokens[start:end], spaces[start:end]) for start, end, _ in brackets],
        "depth": depths,
    }
    if sentence.labelled:
        columns["label"] = [item.label for item in brackets]
        columns["confidence"], columns["span_confidence"] = _confidences(sentence, len(brackets))
    return columns


def _confidences(sentence: Sentence, items: int) -> tuple[Sequence[Cell], Sequence[Cell]]:
    """With the label and without."""
    if sentence.confidence is None:
        return [None] * items, [None] * items
    return rounded(sentence.confidence.labelled), rounded(sentence.confidence.unlabelled)


def rounded(probabilities: Iterable[float]) -> list[float]:
    return [round(float(value), DIGITS) for value in probabilities]
