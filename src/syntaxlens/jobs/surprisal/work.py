"""Adding up the pieces' log-probabilities by word."""

import math
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from syntaxlens.corpora.pairs.reader import ODD_SPACING
from syntaxlens.corpora.pairs.stimuli import Stimulus
from syntaxlens.corpora.text.stimuli import beside
from syntaxlens.errors import SyntaxlensError, counted, warn
from syntaxlens.models.language.model import LanguageModel
from syntaxlens.reading.language import Scoring, doubt_about
from syntaxlens.trees import Progress

_COLUMNS = "position", "word", "pieces", "unknown", "surprisal", "log_prob"


def word_rows(
    model: LanguageModel, stimuli: Sequence[Stimulus], progress: Progress | None
) -> tuple[list[dict[str, Any]], list[str]]:
    """The rows, and the places of the sentences that were skipped."""
    spelled = model.tokenizer.spell([item.text for item in stimuli])
    usable = [model.fits(item) and bool(item.scored) for item in spelled]
    skipped = [item.place for item, fits in zip(stimuli, usable, strict=True) if not fits]
    cause = f"more than {model.network.limit} pieces, or none"
    if not any(usable):
        raise SyntaxlensError(f"every sentence has {cause}; give shorter ones", skipped[0])
    if skipped:
        warn(f"{counted(len(skipped), 'sentence')} skipped, with {cause} (first: {skipped[0]})")
    stimuli, spelled = list(compress(stimuli, usable)), list(compress(spelled, usable))
    if odd := [item.place for item in stimuli if ODD_SPACING.search(item.text)]:
        problem = f"an unusual space or a control code stands in {counted(len(odd), 'sentence')}"
        warn(f"{problem}, and is scored too (first: {odd[0]})")
    owners = model.tokenizer.owners([item.text for item in stimuli])
    scores = list(Scoring(model, None, progress).pieces("surprisal", spelled))
    doubt_about(model, sum(own.sum() for own in scores), sum(map(len, scores)))

    theirs = dict.fromkeys((name for item in stimuli for name in item.columns), "")
    ours = beside(theirs, _COLUMNS, "surprisal")
    rows: list[dict[str, Any]] = []
    for stimulus, item, words, log_probs in zip(stimuli, spelled, owners, scores, strict=True):
        is_unknown = np.array(item.ids)[item.scored] == model.tokenizer.unknown
        for index, word in enumerate(stimulus.text.split()):
            own = np.array(words) == index
            # The tokenizer may drop a word, or join it to the one before.
            log_prob = float(log_probs[own].sum()) if own.any() else None
            bits = None if log_prob is None else -log_prob / math.log(2)
            cells = index + 1, word, int(own.sum()), int(is_unknown[own].any()), bits, log_prob
            rows.append({**theirs, **stimulus.columns, **dict(zip(ours, cells, strict=True))})
    if unknown := sum(row[ours[_COLUMNS.index("unknown")]] for row in rows):
        warn(f"{unknown:,} of {len(rows):,} words hold the unknown token, and are scored as that")
    return rows, skipped
