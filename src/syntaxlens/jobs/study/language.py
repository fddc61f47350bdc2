"""The steps that need a language model: judging and masking on pairs, edges, and surprisal."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import mean

from syntaxlens.corpora.pairs.reader import read_pairs
from syntaxlens.corpora.pairs.stimuli import read_stimuli
from syntaxlens.corpora.treebanks.reader import read_treebank
from syntaxlens.errors import SyntaxlensError, warn
from syntaxlens.jobs.study import steps
from syntaxlens.jobs.study.file import PairsEntry, RankingEntry, StudyFile, section
from syntaxlens.jobs.study.steps import Step, Subject
from syntaxlens.models.hub import config_of
from syntaxlens.models.loading import language_head
from syntaxlens.reading.language import mask_of
from syntaxlens.reading.settings import Options, read_heads

# For data that is not at hand: sentences, and words in each.
_USUAL_PAIRS, _USUAL_TREEBANK = (134_000, 8), (1_000, 21)


@dataclass(frozen=True)
class _Data:
    """sources: what the job is given. digest: None in a dry run without the files."""

    sources: Sequence[object]
    digest: str | None
    sentences: int
    length: float


class LanguageSteps:
    """Reads and checks the data once, for all models. locate: as in the plan."""

    def __init__(self, study: StudyFile, locate: Callable[[str], Path | None]) -> None:
        self._study, self._locate = study, locate
        self._pairs = {name: self._read_pairs(name) for name in study.pairs}
        self._edges = {name: self._read_edges(name) for name in study.edges}
        self._stimuli = {name: self._read_stimuli(name) for name in study.surprisal}

    def _read_pairs(self, name: str) -> _Data:
        entry = self._study.pairs[name]
        with section(self._study.path, f"pairs.{name}"):
            if None in (paths := list(map(self._locate, entry.data))):
                return _Data((), None, *_USUAL_PAIRS)
            found = read_pairs(paths, entry.tables)
        length = mean(len(pair.good.split()) for pair in found.pairs)
        return _Data(paths, found.digest, 2 * len(found.pairs), length)

    def _read_edges(self, name: str) -> _Data:
        entry = self._study.edges[name]
        limit, most = entry.cutting.limit, entry.cutting.max_words
        with section(self._study.path, f"edges.{name}"):
            if None in (paths := list(map(self._locate, entry.treebank))):
                return _Data((), None, limit or _USUAL_TREEBANK[0], most or _USUAL_TREEBANK[1])
            found = read_treebank(*paths, **entry.reading)
            if found.kind != "dependency":
                raise SyntaxlensError(
                    "these trees have no edges; give dependency trees", found.name
                )
        lengths = [len(item.words) for item in found.sentences]
        lengths = [length for length in lengths if length <= (most or length)][:limit]
        return _Data([found], steps.digest_with_spacing(found), len(lengths), mean(lengths or [0]))

    def _read_stimuli(self, name: str) -> _Data:
        entry = self._study.surprisal[name]
        with section(self._study.path, f"surprisal.{name}"):
            if None in (paths := list(map(self._locate, entry.data))):
                return _Data((), None, *_USUAL_TREEBANK)
            found = read_stimuli(paths, entry.column, entry.tables)
        digest = hashlib.sha256(json.dumps([item.columns for item in found]).encode()).hexdigest()
        return _Data(paths, digest[:12], len(found), mean(len(item.text.split()) for item in found))

    def of_base(self, base: Subject, scans: Mapping[str, Step]) -> Iterator[Step]:
        yield from self.judging(base)
        for name, entry in self._study.pairs.items():
            with section(self._study.path, f"pairs.{name}"):
                yield from self._masking(base, name, entry, scans.get(entry.ranking.scan))
        for name, cut in self._study.edges.items():
            data, options = self._edges[name], {"task": "edges", **asdict(cut.cutting)}
            passes = 1.5 * data.length + config_of(base.base).num_hidden_layers
            yield _step(steps.EdgesStep, base, f"edges/{name}", data, options, cut.pll, passes)
        for name, own in self._study.surprisal.items():
            data, options = self._stimuli[name], {"column": own.column, **asdict(own.tables)}
            yield _step(steps.SurprisalStep, base, f"surprisal/{name}", data, options, own.pll, 1)

    def judging(self, subject: Subject) -> Iterator[Step]:
        for name, entry in self._study.pairs.items():
            data, options = self._pairs[name], asdict(entry.tables)
            yield _step(
                steps.JudgeStep, subject, f"pairs/{name}/judge", data, options, entry.pll, 1
            )

    def survives_tuning(self, base: Subject) -> bool:
        """Fine-tuning saves no language-model head, but a causal model's may be its embeddings."""
        if not (self._study.pairs and self._study.tasks):
            return False
        config = config_of(base.base)
        is_tied = getattr(config, "tie_word_embeddings", False)
        survives = language_head(config, base.base) == "causal" and is_tied
        if not survives:
            warn(f"{base.base} is judged only before fine-tuning, which drops the head for that")
        return bool(survives)

    def _masking(
        self, base: Subject, name: str, entry: PairsEntry, scan: Step | None
    ) -> Iterator[Step]:
        data, masking, config = self._pairs[name], entry.masking, config_of(base.base)
        layers, heads = config.num_hidden_layers, config.num_attention_heads
        shared = {"task": "pairs", **asdict(entry.tables)}
        shared |= {"mask": masking.mask, "random": masking.random}
        ranked = {**shared, **ranking_options(entry.ranking)}

        def step(kind: type[steps.CallStep], part: str, options: Options, passes: float) -> Step:
            ranking = scan if "score" in options else None
            place = f"pairs/{name}/{part}"
            return _step(kind, base, place, data, options, entry.pll, passes, ranking)

        if entry.heads:
            mask_of(read_heads(entry.heads), (layers, heads))
            yield step(
                steps.PairsStep, "named", shared | {"heads": entry.heads}, 2 + masking.random
            )
        if entry.curves:
            masking.check_k(heads, layers)
            options = ranked | {"k": masking.k, "over": masking.over}
            yield step(steps.PairsStep, "curves", options, steps.curve_passes(masking, heads))
        if entry.exact is not None:
            options = ranked | {"each_head": True, "exact": entry.exact}
            yield step(
                steps.EffectsStep, "each-head", options, effect_passes(entry.exact, masking.random)
            )


def ranking_options(ranking: RankingEntry) -> Options:
    return {"score": ranking.score, "without_bias": ranking.without_bias}


def effect_passes(exact: int, random: int) -> float:
    """The gradient, and the exact maskings on half of the data."""
    return 2.5 + ((3 + 2 * exact + random) / 2 if exact else 0)


def _step(
    kind: type[steps.CallStep],
    subject: Subject,
    part: str,
    data: _Data,
    options: Options,
    pll: str,
    passes: float,
    ranking: Step | None = None,
) -> Step:
    """pll: is passed to masked models alone, so that one study can hold both kinds."""
    masked = language_head(config_of(subject.base), subject.base) == "masked"
    options = {**options, "pll": pll if masked else "word"}
    facts = {**subject.identity, "sentences": data.digest, "options": options}
    facts["ranking"] = ranking and ranking.inputs
    # A masked model reads a sentence once for each of its pieces.
    size = passes * data.sentences * data.length * (1.3 * data.length if masked else 1)
    place, scan = f"{subject.folder}/{part}", ranking.name if ranking else None
    return kind(place, subject, facts, part, data.sources, options, size, scan)
