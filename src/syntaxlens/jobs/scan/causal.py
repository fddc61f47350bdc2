"""`argmax` on a causal model, with each relation read in the direction that the model can see.

A word can point only to an earlier one. So a relation whose governor mostly comes first is read
from the dependent, and any other from the governor. Gold alone decides that, and never a score.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import islice
from typing import Literal

import numpy as np

from syntaxlens.errors import counted
from syntaxlens.jobs.scan.best import Best
from syntaxlens.jobs.scan.held_out import TESTED_RELATIONS, Contest, HeldOut, held_out
from syntaxlens.jobs.scan.run import Run
from syntaxlens.scoring.corpus import NAMES, count_all
from syntaxlens.scoring.counts import Counts, Ratio
from syntaxlens.scoring.dependency import EdgeScorer, relation_name
from syntaxlens.trees import Place

Reader = Literal["dependent", "governor"]

_AT_A_TIME = 256  # sentences whose trees are held


@dataclass(frozen=True)
class _Edge:
    """A gold edge. earlier, later: its two words' numbers. reader: which of them is the later."""

    sentence: int
    relation: str
    earlier: int
    later: int
    reader: Reader


@dataclass(frozen=True)
class SeenRelation:
    """read_from: the word whose attention is read.

    visible: the percentage of its gold edges in which that word is the later one; a ceiling.
    contest: the recall of all its gold edges, by each head and by baselines that look back too.
    offset: how many words back the best fixed offset looks.
    test: for a frequent relation.
    """

    read_from: Reader
    visible: float
    contest: Contest
    offset: int
    test: HeldOut | None = None

    @property
    def best(self) -> int:
        """The index of the highest head on these sentences."""
        return int(self.contest.heads.values.argmax())


@dataclass(frozen=True)
class CausalFindings:
    """contest, test, best: of UUAS, for which every edge is read from its later word.

    reading: that in words, and how the relations fare.
    """

    places: Sequence[Place]
    contest: Contest
    test: HeldOut
    best: Best
    reading: str
    relations: Mapping[str, SeenRelation]

    def to_dict(self) -> dict[str, object]:
        recalls = {
            name: seen.contest.heads.values.tolist() for name, seen in self.relations.items()
        }
        results = [
            {**asdict(place), "uuas": uuas, "relation_recall": {n: recalls[n][at] for n in recalls}}
            for at, (place, uuas) in enumerate(
                zip(self.places, self.contest.heads.values.tolist(), strict=True)
            )
        ]
        relations = {
            name: {
                "read_from": seen.read_from,
                "visible": seen.visible,
                "best": asdict(self.places[seen.best]) | {"recall": recalls[name][seen.best]},
                "baselines": baselines_of(seen.contest),
                "offset": seen.offset,
                "held_out": seen.test and asdict(seen.test),
            }
            for name, seen in self.relations.items()
        }
        return {
            "results": results,
            "baselines": baselines_of(self.contest),
            "verdict": asdict(self.test) | {"text": f"{self.best.text()} {self.reading}"},
            "relations": relations,
        }


def baselines_of(contest: Contest) -> dict[str, float]:
    """By name; of the offsets, the best."""
    scores: dict[str, float] = {}
    for name, score in zip(contest.names, contest.baselines.values.tolist(), strict=True):
        scores[name] = max(score, scores.get(name, 0.0))
    return scores


def named_baselines(contest: Contest) -> dict[str, float]:
    """By their names in words. The chain, where it stands apart, is the best fixed offset."""
    names = NAMES | {"offset": "best other offset"} if "chain" in contest.names else NAMES
    return {names[name]: score for name, score in baselines_of(contest).items()}


def _gold_edges(run: Run) -> list[_Edge]:
    edges = []
    for at, sentence in enumerate(run.sentences):
        for governor, dependent, relation in sentence.word_edges():
            name = relation_name(relation, run.plan.settings.subtypes)
            earlier, later = sorted((governor, dependent))
            reader: Reader = "dependent" if dependent == later else "governor"
            edges.append(_Edge(at, name, earlier, later, reader))
    return edges


def _counts(run: Run, relations: Sequence[str]) -> dict[Reader, Counts]:
    """The stored pointers counted anew, as leading to a governor and as leading to a dependent."""
    scorer = EdgeScorer(tuple(relations), "pointers", run.plan.settings.subtypes)
    stored, lots = run.trees(), []
    while lot := list(islice(stored, _AT_A_TIME)):
        # The first word has none before it, so its pointer is only the rule for ties.
        backwards = [np.sort(pairs[:, 1:], axis=-1) for _, pairs in lot]
        both = [backwards, [pairs[..., ::-1] for pairs in backwards]]
        sentences = [sentence for sentence, _ in lot]
        lots.append(count_all(scorer, sentences, both, run.over_tokens, baselines=False))
    from_dependent, from_governor = map(Counts.join, zip(*lots, strict=True))
    return {"dependent": from_dependent, "governor": from_governor}


def _contest(heads: Ratio, visible: Sequence[_Edge]) -> tuple[Contest, int]:
    """Against what finds these edges by looking back without a model; and the best offset."""
    sentences, earlier, later = np.array([(e.sentence, e.earlier, e.later) for e in visible]).T
    offsets, sizes = np.unique(later - earlier, return_counts=True)
    guesses = [*(later - earlier == offset for offset in offsets), earlier == 0, 1 / later]
    names = [*["offset"] * len(offsets), "first", "earlier"]
    parts = [np.bincount(sentences, guess, len(heads.wholes)) for guess in guesses]
    baselines = Ratio(np.stack(parts, axis=1), heads.wholes)
    return Contest(heads, baselines, names), int(offsets[sizes.argmax()])


def _seen(name: str, edges: Sequence[_Edge], counts: Mapping[Reader, Counts]) -> SeenRelation:
    sides = {
        reader: [edge for edge in edges if (edge.relation, edge.reader) == (name, reader)]
        for reader in counts
    }
    reader = max(sides, key=lambda reader: len(sides[reader]))
    heads = counts[reader].ratio(f"relation_recall.{name}")
    visible = 100 * len(sides[reader]) / float(heads.wholes.sum())
    return SeenRelation(reader, visible, *_contest(heads, sides[reader]))


def recall_as_seen(run: Run, relation: str) -> Ratio:
    """Each head's recall of one relation, as `causal_findings` reads it."""
    edges = _gold_edges(run)
    counts = _counts(run, sorted({edge.relation for edge in edges}))
    return _seen(relation, edges, counts).contest.heads


def _reading(tests: Sequence[HeldOut], unit: str) -> str:
    text = "The model is causal, so this UUAS reads each edge from its later word."
    outcomes = [test.outcome for test in tests if test.outcome != "too few sentences"]
    if not outcomes:
        return text
    share = f"{outcomes.count('beats')} of {counted(len(outcomes), 'frequent relation')}"
    return f"{text} Read that way, some {unit} beats every baseline on {share}."


def causal_findings(run: Run, relations: Sequence[str]) -> CausalFindings | None:
    """relations: those of the gold trees, the most frequent first. None if gold has no edge."""
    edges = _gold_edges(run)
    if not edges:
        return None
    counts = _counts(run, relations)
    one_way, other_way = (own.ratio() for own in counts.values())
    overall, offset = _contest(Ratio(one_way.parts + other_way.parts, one_way.wholes), edges)
    if offset == 1:
        overall = replace(overall, names=["chain", *overall.names[1:]])
    seen = {name: _seen(name, edges, counts) for name in relations}
    tested = relations[:TESTED_RELATIONS]
    test, *others = held_out(overall, [seen[name].contest for name in tested])
    for name, own in zip(tested, others, strict=True):
        seen[name] = replace(seen[name], test=own)
    best, reading = Best.tested(run, "uuas", overall, test), _reading(others, run.plan.unit)
    return CausalFindings(run.plan.places, overall, test, best, reading, seen)
