"""A finished scan: what was scanned, and every sentence's counts."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, astuple, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from syntaxlens.errors import SyntaxlensError
from syntaxlens.methods.table import AS_SET, Variant
from syntaxlens.reading.settings import Settings
from syntaxlens.scoring.counts import Counts
from syntaxlens.store.files import plain, typed
from syntaxlens.store.shard import read_trees, shard_name
from syntaxlens.trees import Form, Identity, Kind, Pairs, Place, Sentence, TreebankInfo
from syntaxlens.version import __version__


@dataclass(frozen=True)
class Plan:
    """All that is known of a scan before the model runs; two equal plans give equal numbers.

    places: where each result is read.
    skipped: trees left out before the model saw them, by cause.
    """

    model: Identity
    treebank: TreebankInfo
    settings: Settings
    form: Form
    places: tuple[Place, ...]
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
    def unit(self) -> str:
        """What each result belongs to: a `head`, a `layer` or the `recipe`."""
        return self.places[0].unit

    @property
    def signature(self) -> str:
        model = self.model
        return (
            f"model:{model.name}|revision:{model.revision}"
            f"|weights:{'random' if model.random_weights else 'trained'}"
            f"|precision:{model.precision}|treebank:{self.treebank.digest}"
            f"|{self.settings}|syntaxlens:{self.made_by}"
        )

    def to_dict(self) -> dict[str, object]:
        """In the file the places are `heads`, each [layer, head] or for a recipe null."""
        heads = [None if place == Place() else astuple(place) for place in self.places]
        data = {name: value for name, value in asdict(self).items() if name != "places"}
        return data | {"settings": self.settings.to_dict(), "heads": heads}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Plan":
        places = [Place(*head or ()) for head in data["heads"]]
        settings = Settings.from_dict(data["settings"])
        return typed({**data, "places": plain(places), "settings": plain(settings)}, cls)


@dataclass(frozen=True)
class Run:
    """The merge of a scan's shards. The trees stay on disk until they are asked for.

    stamp: ties each shard to this run.
    sentences: those that were scored, with their gold trees.
    variants: the counts for each variant of the method; their systems are `plan.places`.
    baselines: its systems are `plan.baselines`.
    too_long: the ids of the sentences that the model could not take.
    unknown_words: how many of the scored words hold the tokenizer's unknown piece.
    """

    plan: Plan
    folder: Path
    stamp: str
    sentences: tuple[Sentence, ...] = field(repr=False)
    variants: Mapping[Variant, Counts] = field(repr=False)
    baselines: Counts = field(repr=False)
    too_long: tuple[str, ...]
    unknown_words: int

    def counts(self, variant: Variant = AS_SET) -> Counts:
        if variant not in self.variants:
            name = variant.without
            raise SyntaxlensError(
                f"this run has no {name}; leave out --without-{name}", self.folder
            )
        return self.variants[variant]

    @cached_property
    def best(self) -> int:
        """The index in `plan.places` of the best result by the main metric."""
        return int(self.counts().ratio().values.argmax())

    @property
    def over_tokens(self) -> bool:
        """Whether the trees' nodes are all tokens, and not the words alone."""
        return self.plan.settings.punctuation == "keep"

    def trees(self) -> Iterator[tuple[Sentence, Pairs]]:
        """Each sentence with its trees [places, nodes, 2], holding one shard at a time."""
        sentences = iter(self.sentences)
        for index in range(self.plan.shards):
            for trees in read_trees(self.folder / shard_name(index), f"{self.stamp}/{index}"):
                yield next(sentences), trees
