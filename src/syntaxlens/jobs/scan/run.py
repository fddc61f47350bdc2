"""A finished scan: what was scanned, and every sentence's counts."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from syntaxlens.reading.settings import Settings
from syntaxlens.scoring.counts import Counts
from syntaxlens.store.shard import read_trees, shard_path
from syntaxlens.trees import Form, Head, Identity, Kind, Pairs, Sentence
from syntaxlens.version import __version__


@dataclass(frozen=True)
class Plan:
    """All that is known of a scan before the model runs; two equal plans give equal numbers.

    treebank: its `name`, `kind`, `digest` and `caveat`.
    heads: the matrix behind each result; a recipe has one result, and None here.
    skipped: trees left out before the model saw them, by cause.
    """

    model: Identity
    treebank: Mapping[str, str]
    settings: Settings
    form: Form
    heads: tuple[Head | None, ...]
    columns: tuple[str, ...]
    baselines: tuple[str, ...]
    skipped: Mapping[str, int]
    shards: int
    shard_size: int
    made_by: str = __version__

    @property
    def kind(self) -> Kind:
        return "constituency" if self.form == "spans" else "dependency"

    @property
    def signature(self) -> str:
        model = self.model
        return (
            f"model:{model.name}|revision:{model.revision}"
            f"|weights:{'random' if model.random_weights else 'trained'}"
            f"|precision:{model.precision}|treebank:{self.treebank['digest']}"
            f"|{self.settings}|syntaxlens:{self.made_by}"
        )

    def to_dict(self) -> dict[str, Any]:
        return {**asdict(self), "settings": self.settings.to_dict()}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Plan":
        typed = {
            "model": Identity(**data["model"]),
            "settings": Settings.from_dict(data["settings"]),
            "heads": tuple(head and Head(*head) for head in data["heads"]),
            "columns": tuple(data["columns"]),
            "baselines": tuple(data["baselines"]),
        }
        return cls(**{**data, **typed})


@dataclass(frozen=True)
class Run:
    """The merge of a scan's shards. The trees stay on disk until they are asked for.

    sentences: those that were scored, with their gold trees.
    counts: its systems are `plan.heads`, as are those of `without_bias`.
    baselines: its systems are `plan.baselines`.
    too_long: the ids of the sentences that the model could not take.
    unknown_words: how many of the scored words hold the tokenizer's unknown piece.
    """

    plan: Plan
    folder: Path
    sentences: tuple[Sentence, ...] = field(repr=False)
    counts: Counts = field(repr=False)
    without_bias: Counts | None = field(repr=False)
    baselines: Counts = field(repr=False)
    too_long: tuple[str, ...]
    unknown_words: int

    @cached_property
    def best(self) -> int:
        """The index in `plan.heads` of the best result by the main metric."""
        return int(self.counts.ratio().values.argmax())

    @property
    def over_tokens(self) -> bool:
        """Whether the trees' nodes are all tokens, and not the words alone."""
        return self.plan.settings.punctuation == "keep"

    def trees(self) -> Iterator[tuple[Sentence, Pairs]]:
        """Each sentence with its trees [heads, nodes, 2], holding one shard at a time."""
        sentences = iter(self.sentences)
        for index in range(self.plan.shards):
            for trees in read_trees(shard_path(self.folder, index)):
                yield next(sentences), trees
