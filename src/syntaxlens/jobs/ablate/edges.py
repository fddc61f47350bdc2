"""Cutting attention along gold's edges, and between words as far apart that gold does not link."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from syntaxlens.draw.tables import treebank_size
from syntaxlens.errors import SyntaxlensError, counted, warn
from syntaxlens.jobs.ablate import result
from syntaxlens.jobs.ablate.keeping import Place
from syntaxlens.jobs.ablate.result import About, Cutting, EdgeResults, Loss
from syntaxlens.models.language.model import Floats, LanguageModel
from syntaxlens.models.language.spelling import Spelled
from syntaxlens.models.source import Edits, Framing
from syntaxlens.reading import language
from syntaxlens.reading.language import Scoring
from syntaxlens.scoring.bootstrap import paired_intervals
from syntaxlens.scoring.counts import Ratio
from syntaxlens.scoring.dependency import relation_name
from syntaxlens.store.folder import JobFolder, Running
from syntaxlens.trees import ROOT, Sentence, Treebank, TreebankInfo

# A bootstrap over fewer sentences gives intervals that are far too narrow.
FEWEST_SENTENCES = 10


class Match(NamedTuple):
    """A gold edge and its control, each as two tokens' indices, the earlier first."""

    relation: str
    gold: tuple[int, int]
    control: tuple[int, int]


def matches_of(sentence: Sentence, seed: int) -> list[Match]:
    """No control serves twice, so an edge may find none. Which edge that is, is left to chance."""
    random = np.random.default_rng([seed, int(sentence.fingerprint, 16)])
    is_word, edges = sentence.is_word, {}
    for token, governor in enumerate(sentence.governors or ()):
        if governor != ROOT and is_word[token] and is_word[governor]:
            relation = sentence.relations[token] if sentence.relations else ""
            edges[min(token, governor), max(token, governor)] = relation_name(relation, False)
    taken, found = set(edges), []
    for first, last in random.permutation(list(edges)).tolist():
        distance = last - first
        apart = ((start, start + distance) for start in range(len(is_word) - distance))
        free = [(a, b) for a, b in apart if is_word[a] and is_word[b] and (a, b) not in taken]
        if free:
            control = free[random.integers(len(free))]
            taken.add(control)
            found.append(Match(edges[first, last], (first, last), control))
    return found


@dataclass(frozen=True)
class _Case:
    spelled: Spelled
    matches: Sequence[Match]

    def cut(self, *edges: tuple[int, int]) -> Spelled:
        return replace(self.spelled, cuts=edges)


def ablate_edges(
    model: LanguageModel,
    treebank: Treebank,
    choices: Cutting,
    out: Path | None,
    how: Running,
    warnings: Sequence[str] = (),
) -> result.AnyAblation:
    """warnings: those given while the treebank was read."""
    network, info = model.network, TreebankInfo(**treebank.about)
    spacing = "original" if network.keeps_spacing else "spaced"
    cases, unmatched, caveats = _cases(model, treebank, choices, Framing(spacing=spacing))
    chosen = [f"{name}:{value}" for name, value in vars(choices).items() if value is not None]
    signature = language.signature(model, f"treebank:{info.name}@{info.digest}", *chosen)
    about = About(signature, treebank_size(info, len(cases)), tuple(filter(None, caveats)))
    identity = network.name, network.identity().revision
    text = language.digest_of([case.spelled for case in cases])
    settings = result.EdgeSettings(*identity, "edges", info.digest, text, **vars(choices))

    def work(folder: JobFolder | None) -> EdgeResults:
        scoring = Scoring(model, folder, how.progress)
        alone, relations, doubt = _one_at_a_time(scoring, cases)
        numbers = network.attention_layers
        whole, *each = _all_at_once(scoring, cases, [numbers, *([layer] for layer in numbers)])
        layers = dict(zip(map(str, numbers), each, strict=True))
        return EdgeResults(about.with_caveats([doubt]), unmatched, whole, alone, relations, layers)

    checksums = language.checksums(model) if out else {}
    place = Place(out, [*treebank._paths, *network.paths], checksums, how.overwrite, warnings)
    return place.run(result.EDGES, settings, work)


def _cases(
    model: LanguageModel, treebank: Treebank, choices: Cutting, framing: Framing
) -> tuple[list[_Case], int, list[str]]:
    """The sentences that have something to cut, the edges without a control, and the caveats."""
    most = choices.max_words
    short = [item for item in treebank.sentences if most is None or len(item.words) <= most]
    cases, unmatched, unknown = [], 0, 0
    skipped: Counter[str] = Counter({"the tree is faulty": len(treebank.unreadable)})
    for pieces in model.network.encode(short[: choices.limit], framing):
        spelled = model.tokenizer.of_tokens(pieces)
        matches = matches_of(pieces.sentence, choices.seed) if model.fits(spelled) else None
        if matches is None:
            skipped[f"it has more than {model.network.limit} pieces"] += 1
            continue
        unmatched += len(pieces.sentence.word_edges()) - len(matches)
        if matches:
            cases.append(_Case(spelled, matches))
            unknown += pieces.unknown
        else:
            skipped["none of its edges has a control"] += 1
    if not cases:
        advice = "raise --max-words" if most else "give other sentences"
        problem = "no sentence fits the model and has an edge with a control"
        raise SyntaxlensError(f"{problem}; {advice}", treebank.name)
    caveats = [f"{counted(n, 'sentence')} skipped, as {why}" for why, n in skipped.items() if n]
    if unknown:
        caveats.append(f"the unknown token stands in {counted(unknown, 'word')}")
    for caveat in caveats:
        warn(caveat)
    return cases, unmatched, [treebank.caveat, *(f"{text.capitalize()}." for text in caveats)]


def _one_at_a_time(scoring: Scoring, cases: Sequence[_Case]) -> tuple[Loss, dict[str, Loss], str]:
    """Each edge alone, in all layers. Gives all edges' loss, each relation's, and any doubt."""
    items = [case.spelled for case in cases]
    for case in cases:
        items += [case.cut(edge) for match in case.matches for edge in (match.gold, match.control)]
    everywhere = Edits(cut_layers=scoring.model.network.attention_layers)
    found = scoring.sentences("cutting edges", items, [everywhere])[:, 0]
    uncut, cut = found[: len(cases)], found[len(cases) :].reshape(-1, 2)
    sentences = np.repeat(range(len(cases)), [len(case.matches) for case in cases])
    relations = [match.relation for case in cases for match in case.matches]
    losses = uncut[sentences, None] - cut

    def loss(chosen: Floats) -> Loss:
        sums = [np.bincount(sentences, chosen * side) for side in losses.T]
        return _loss(np.column_stack(sums), np.bincount(sentences, chosen))

    names = [name for name, _ in Counter(relations).most_common() if name]
    by_relation = {name: loss(1.0 * (np.array(relations) == name)) for name in names}
    pieces = sum(len(case.spelled.scored) for case in cases)
    doubt = language.doubt_about(scoring.model, uncut.sum(), pieces)
    return loss(np.ones(len(relations))), by_relation, doubt


def _all_at_once(
    scoring: Scoring, cases: Sequence[_Case], layers: Sequence[Sequence[int]]
) -> list[Loss]:
    """All of a sentence's edges together, in each of these sets of layers."""
    items = []
    for case in cases:
        _, gold, controls = zip(*case.matches, strict=True)
        items += [case.cut(*gold), case.cut(*controls)]
    edits = [Edits(), *(Edits(cut_layers=own) for own in layers)]
    found = scoring.sentences("cutting layers", items, edits).reshape(len(cases), 2, -1)
    losses = found[:, :, :1] - found[:, :, 1:]
    edges = np.array([len(case.matches) for case in cases])
    return [_loss(losses[:, :, at], edges) for at in range(len(layers))]


def _loss(sums: Floats, edges: ArrayLike) -> Loss:
    """sums: [sentences, 2], of the gold edges' losses and of the controls'."""
    counts = np.asarray(edges, float)
    ratio = Ratio(sums / 100, counts).on(counts > 0)  # a ratio is in percent
    (change,) = paired_intervals(ratio.of(0), ratio.of(1))
    sentences = len(ratio.wholes)
    bounds = (change.low, change.high) if sentences >= FEWEST_SENTENCES else None
    gold, control = ratio.values.tolist()
    return Loss(sentences, int(counts.sum()), gold, control, change.value, bounds)
