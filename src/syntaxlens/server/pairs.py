"""The pair view: which of two sentences a model prefers, and what masking heads does to that."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np
from markupsafe import Markup

from syntaxlens.corpora.pairs.reader import TableOptions, read_pairs
from syntaxlens.draw.page import drawing_html, render
from syntaxlens.draw.surprisal import WordBar, surprisal_svg
from syntaxlens.errors import SyntaxlensError
from syntaxlens.models.language.model import Floats, LanguageModel
from syntaxlens.models.source import Edits
from syntaxlens.reading.language import Scoring, SpelledPairs, language_model_of, mask_of
from syntaxlens.reading.model import Model
from syntaxlens.reading.settings import read_heads
from syntaxlens.server.state import PairState
from syntaxlens.trees import Head

# A masked model runs once for each piece, so a long sentence would keep the page waiting.
_MOST_PIECES = 64
# With more heads in a layer, a cell has no room for its figure.
_MOST_WRITTEN = 12


@dataclass(frozen=True)
class JudgedSentence:
    """pieces: [2, pieces], their log-probabilities with no head masked and with the chosen ones.

    owners: each piece's index among the words.
    """

    words: Sequence[str]
    owners: Sequence[int]
    pieces: Floats

    @property
    def log_probs(self) -> Floats:
        return np.asarray(self.pieces.sum(1))

    def bars(self, other: "JudgedSentence", masked: bool) -> list[WordBar]:
        blocks = SequenceMatcher(None, self.words, other.words).get_matching_blocks()
        shared = {block.a + offset for block in blocks for offset in range(block.size)}
        bars = []
        for index, word in enumerate(self.words):
            own = self.pieces[:, np.array(self.owners) == index]
            # The tokenizer may drop a word, or join it to the one before.
            before, bits = (-own.sum(1) / math.log(2)).tolist() if own.size else (None, None)
            bars.append(WordBar(word, bits, before if masked else None, index not in shared))
        return bars


@dataclass(frozen=True)
class JudgedPair:
    model: str
    causal: bool
    masked: Sequence[Head]
    good: JudgedSentence
    bad: JudgedSentence

    def to_html(self, caveats: Sequence[str]) -> Markup:
        good, bad, heads = self.good, self.bad, ", ".join(map(str, self.masked))
        columns = {"Good": good.bars(bad, bool(heads)), "Bad": bad.bars(good, bool(heads))}
        unmasked, margin = (good.log_probs - bad.log_probs).tolist()
        masking = f"masked {heads}" if heads else "no head masked"
        drawing = drawing_html(
            "surprisal",
            "Each word's surprisal, in bits",
            surprisal_svg(columns),
            subject=(self.model, " ".join(good.words[:4]), masking),
            caveats=caveats,
            about=f"{self.model}, {masking}. The margin is {margin:+.2f} nats.",
        )
        figures = {"margin": margin, "unmasked": unmasked, "heads": heads}
        return render("explorer_pair.html", pair=self, drawing=drawing, caveats=caveats, **figures)


class PairJudge:
    """Loads a model's language-model head when the first pair comes. For one thread at a time."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._loaded: LanguageModel | None = None

    def judge(self, state: PairState) -> JudgedPair:
        """As `judge` scores the pair, and with the words of `surprisal`."""
        heads = read_heads(state.masked)
        masked = mask_of(heads, (self._model.layers, self._model.heads))
        scorer, spelled = self._spelled(state)
        edits = [Edits(), Edits(masked)] if heads else [Edits()]
        found = [own[[0, -1]] for own in scorer.log_probs(spelled.items, edits)]
        spelled.doubt(scorer, np.array([[own[0].sum() for own in found]]))
        texts = spelled.data.pairs[0].good, spelled.data.pairs[0].bad
        words = [text.split() for text in texts]
        good, bad = map(JudgedSentence, words, scorer.tokenizer.owners(texts), found)
        return JudgedPair(self._model.name, scorer.causal, heads, good, bad)

    def heads_html(self, state: PairState) -> Markup:
        """A button for each head, with the gradient's estimate of what masking it alone does."""
        scorer, spelled = self._spelled(state)
        _, (effects,) = Scoring(scorer).pair_effects(spelled.items, [0], None)
        largest = float(np.abs(effects).max()) or 1.0
        layers = reversed(scorer.network.attention_layers)
        return render(
            "explorer_heads.html",
            rows={layer: effects[layer].tolist() for layer in layers},
            largest=largest,
            width=self._model.heads,
            written=self._model.heads <= _MOST_WRITTEN,
        )

    def _spelled(self, state: PairState) -> tuple[LanguageModel, SpelledPairs]:
        good, bad = state.good.strip(), state.bad.strip()
        if not (good and bad):
            raise SyntaxlensError("a pair needs two sentences; type a good one and a bad one")
        if good == bad:
            raise SyntaxlensError("the two sentences are the same; change a word in one")
        scorer = self._scorer()
        try:
            spelled = SpelledPairs.of(scorer, read_pairs([[(good, bad)]], TableOptions()))
        except SyntaxlensError as error:
            raise SyntaxlensError(error.message) from error
        if (pieces := max(len(item.scored) for item in spelled.items)) > _MOST_PIECES:
            problem = f"a sentence has {pieces} pieces, and this page takes {_MOST_PIECES}"
            raise SyntaxlensError(f"{problem}; shorten it, or use the command “syntaxlens judge”")
        return scorer, spelled

    def _scorer(self) -> LanguageModel:
        if self._loaded is None:
            try:
                self._loaded = language_model_of(self._model, None, "word")
            except SyntaxlensError as error:
                problem = f"the pair view cannot use {self._model.name}"
                raise SyntaxlensError(f"{problem}: {error.message}") from error
        return self._loaded
