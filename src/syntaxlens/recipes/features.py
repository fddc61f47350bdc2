"""The names of what a recipe weighs. Free of torch, so that a recipe is checked without a model.

A probe judges each pair of words, `left` and `right`: as a span's two ends, or as an edge.
"""

from dataclasses import dataclass

from syntaxlens.trees import Form, Kind


@dataclass(frozen=True)
class Features:
    """What a recipe has weights for: of each head, and of the sentence alone.

    scorer: `module:name` of the `ChartScorer` that applies them.
    """

    scorer: str
    of_heads: tuple[str, ...]
    of_sentence: tuple[str, ...] = ()


# What a recipe that merely chooses heads adds up: see `cohesion` and `projective`.
SUMMED: dict[Kind, Features] = {
    "constituency": Features("scorers:SummedCharts", ("cohesion", "end to end")),
    "dependency": Features("scorers:SummedCharts", ("to governor", "to dependent")),
}

# What `label-free` adds up. `sharp cohesion` is that of the squared attention.
SHARP = "sharp cohesion"
CHOSEN: dict[Kind, Features] = SUMMED | {
    "constituency": Features("scorers:SharpCharts", (*SUMMED["constituency"].of_heads, SHARP))
}

# A place among the tokens that the model saw: the pair's word (0 or 1) and a step away from it.
PLACES = {
    f"{word}{step:+}" if step else word: (side, step)
    for side, word in enumerate(("left", "right"))
    for step in (-1, 0, 1)
}

# Where a word's attention goes or comes from.
WORD_FEATURES = (
    "to itself", "to previous", "to next", "from previous", "from next",
    "to special", "to earlier", "to later", "from others",
)  # fmt: skip

# Of a pair, whatever the model.
SENTENCE_FEATURES = (
    "bias", "starts sentence", "ends sentence", "distance 1", "distance 2", "log distance",
    "share of sentence", "punctuation before", "punctuation after", "set off",
    "punctuation within", "odd punctuation within", "open before", "open after",
)  # fmt: skip
ROOT_FEATURES = ("bias", "log position")


@dataclass(frozen=True)
class Probe:
    """links: the (payer, receiver) among `PLACES` whose attention is a feature of the pair.

    outcomes: what is scored for each pair. With two, each word is also scored as the root.
    """

    form: Form
    links: tuple[tuple[str, str], ...]
    outcomes: tuple[str, ...]

    @property
    def rooted(self) -> bool:
        return self.form == "directed"

    @property
    def pair_features(self) -> tuple[str, ...]:
        links = tuple(f"{payer} to {receiver}" for payer, receiver in self.links)
        return links if self.rooted else (*links, "cohesion")

    @property
    def features(self) -> Features:
        """In the order in which `Evidence.scores` takes their weights."""
        words = [f"{word} {name}" for word in ("left", "right") for name in WORD_FEATURES]
        of_heads = self._named([*self.pair_features, *words], WORD_FEATURES)
        of_sentence = self._named(list(SENTENCE_FEATURES), ROOT_FEATURES)
        return Features("scorers:ProbeCharts", of_heads, of_sentence)

    def _named(self, of_pair: list[str], of_root: tuple[str, ...]) -> tuple[str, ...]:
        names = [f"{outcome}: {name}" for name in of_pair for outcome in self.outcomes]
        return (*names, *(f"root: {name}" for name in of_root if self.rooted))


_CORNERS = [(one, other) for one in ("left", "left-1") for other in ("right", "right+1")]

PROBES: dict[Kind, Probe] = {
    "constituency": Probe("spans", (*_CORNERS, *(link[::-1] for link in _CORNERS)), ("span",)),
    "dependency": Probe(
        "directed",
        tuple((place, "left" if side else "right") for place, (side, _) in PLACES.items()),
        ("left governs", "right governs"),
    ),
}

PROBED = {kind: probe.features for kind, probe in PROBES.items()}
