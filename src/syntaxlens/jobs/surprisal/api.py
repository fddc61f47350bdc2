"""`surprisal`, and the table that it returns."""

import os
from dataclasses import dataclass, field
from typing import Any

from syntaxlens.corpora.pairs.reader import TableOptions
from syntaxlens.corpora.pairs.stimuli import read_stimuli
from syntaxlens.draw.tidy import csv_texts
from syntaxlens.reading.model import Model
from syntaxlens.trees import Progress

CONVENTION = "Surprisal is in bits. Words end at spaces, and a space belongs to the word after it."


@dataclass(frozen=True)
class Surprisals:
    """Each word's surprisal, as `surprisal` returns it.

    rows: one for each word: the columns of its sentence's row, as text, and then `position` (from
        1), `word`, `pieces`, `unknown` (1 if the tokenizer does not know it), `surprisal` in bits,
        and `log_prob` in nats.
    signature: one line with all that can change a number.
    skipped: where each sentence stands that the model could not read.

    >>> import syntaxlens as sl
    >>> found = sl.surprisal("google/bert_uncased_L-2_H-128_A-2", ["Cats sleep."])
    >>> [(row["word"], row["pieces"]) for row in found.rows]
    [('Cats', 1), ('sleep.', 2)]
    """

    rows: list[dict[str, Any]] = field(repr=False)
    signature: str
    skipped: list[str]

    def to_csv(self) -> str:
        """What `syntaxlens surprisal` prints."""
        records = [list(self.rows[0]), *(list(row.values()) for row in self.rows)]
        return "".join(csv_texts([records]))

    def to_dict(self) -> dict[str, Any]:
        """What `syntaxlens surprisal --json` prints."""
        about = {"signature": self.signature, "convention": CONVENTION}
        return {**about, "skipped": self.skipped, "rows": self.rows}

    def to_dataframe(self) -> Any:
        """The `rows` as a pandas frame."""
        import pandas as pd

        return pd.DataFrame(self.rows)


def surprisal(
    model: Model | str | os.PathLike[str],
    *stimuli: object,
    column: str | None = None,
    good: str | None = None,
    bad: str | None = None,
    paradigm: str | None = None,
    pll: str = "word",
    limit: int | None = None,
    encoding: str | None = None,
    skip_bad: bool = False,
    device: str | None = None,
    progress: Progress | None = None,
) -> Surprisals:
    """Measure how unexpected each word is to a language model, and return the `Surprisals`.

    A word is what stands between spaces, with its punctuation. A space belongs to the word after
    it, so the words' `log_prob` add up to the sentence's, as `judge` has it.

    stimuli: tables with a `sentence` or `text` column, files with a sentence on each line, a data
        frame, a list of sentences, or the pairs that `judge` takes.
    column: the column of the sentences, if it has another name.
    limit: use only the first so many rows of each table, or pairs of each paradigm.

    The other arguments are those of `judge`.

    >>> import syntaxlens as sl
    >>> rows = [{"item": 1, "sentence": "The old man the boats."}]
    >>> table = sl.surprisal("google/bert_uncased_L-2_H-128_A-2", rows).to_dataframe()
    >>> list(table.columns)
    ['item', 'sentence', 'position', 'word', 'pieces', 'unknown', 'surprisal', 'log_prob']
    """
    read = read_stimuli(
        stimuli, column, TableOptions(good, bad, paradigm, limit, encoding, skip_bad)
    )

    from syntaxlens.jobs.surprisal.work import word_rows
    from syntaxlens.reading.language import language_model_of, signature

    scorer = language_model_of(model, device, pll)
    rows, skipped = word_rows(scorer, read, progress)
    return Surprisals(rows, signature(scorer, "unit:bits", "space:leading"), skipped)
