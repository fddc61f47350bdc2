"""`fit`, its result, and `load_recipe`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from syntaxlens.corpora.files import STDIN, display_name, read_lines
from syntaxlens.corpora.text.inputs import sentences_of
from syntaxlens.corpora.treebanks.formats import looks_like_treebank
from syntaxlens.corpora.treebanks.inputs import treebank_of
from syntaxlens.corpora.treebanks.reader import read_treebank
from syntaxlens.errors import SyntaxlensError, check_choice
from syntaxlens.reading.model import ModelLike, source_of
from syntaxlens.recipes import file as stored
from syntaxlens.trees import Kind, Progress, Sentence, Treebank

# More than the features of any model leave room for; it bounds the reading of an endless text.
_MOST_SENTENCES = 200_000


class Recipe:
    """Heads and weights that make one tree from a model's attention, for `scan` and `parse`.

    >>> import syntaxlens as sl
    >>> recipe = sl.fit("google/bert_uncased_L-2_H-128_A-2", strategy="greedy")
    >>> recipe.kind, recipe.supervision
    ('constituency', 'head choice')
    """

    def __init__(self, recipe: stored.Recipe) -> None:
        self._recipe = recipe

    @property
    def kind(self) -> str:
        """`constituency` or `dependency`."""
        return self._recipe.kind

    @property
    def supervision(self) -> str:
        """How much gold data chose it: `none`, `head choice` or `trained probe`."""
        return self._recipe.supervision

    def to_dict(self) -> dict[str, Any]:
        """Everything that its file holds."""
        return self._recipe.to_dict()

    def save(self, path: str | Path) -> None:
        stored.write_recipe(Path(path), self._recipe)

    def __repr__(self) -> str:
        recipe = self._recipe
        return (
            f"<Recipe for {recipe.kind} trees from {len(recipe.heads)} head(s) of "
            f"{recipe.model.name}: {recipe.strategy} on {recipe.fitted_on.name}>"
        )


def load_recipe(path: str | Path) -> Recipe:
    """Open a file that `fit` or `Recipe.save` wrote.

    >>> import syntaxlens as sl
    >>> sl.fit("google/bert_uncased_L-2_H-128_A-2", strategy="greedy").save("recipe.json")
    >>> sl.load_recipe("recipe.json").to_dict()["strategy"]
    'greedy'
    """
    if not isinstance(path, str | Path):
        raise SyntaxlensError(
            f"a {type(path).__name__} is no recipe; give one from fit, or its file"
        )
    return Recipe(stored.read_recipe(Path(path)))


@dataclass(frozen=True)
class TrainingSet:
    """The sentences to fit on, checked before any model is loaded."""

    sentences: list[Sentence]
    kind: Kind
    origin: stored.FittedOn

    @classmethod
    def of(
        cls,
        given: Treebank | Iterable[Sentence],
        name: str,
        strategy: str,
        dependencies: bool,
        limit: int | None,
    ) -> "TrainingSet":
        """name: what to call sentences that are no treebank."""
        if limit is not None and limit < 1:
            raise SyntaxlensError(f"--limit is {limit}; give 1 or more")
        kind: Kind = "dependency" if dependencies else "constituency"
        caveat, skipped = "", 0
        if isinstance(given, Treebank):
            if dependencies and given.kind != kind and strategy != "label-free":
                raise SyntaxlensError(
                    "these are constituency trees; for dependencies give a CoNLL-U file", given.name
                )
            kind = kind if dependencies else given.kind
            name, caveat, skipped = given.name, given.caveat, len(given.unreadable)
            given = given.sentences
        sentences = []
        for item in given:
            if item.scorable:
                sentences.append(item)
            else:
                skipped += 1
            if len(sentences) == limit:
                break
            if len(sentences) + skipped > _MOST_SENTENCES:
                raise SyntaxlensError("too many sentences to fit on; use --limit 500", name)
        stored.check_enough(len(sentences), name)
        return cls(sentences, kind, stored.FittedOn(name, len(sentences), skipped, caveat))

    @classmethod
    def read(
        cls,
        files: Sequence[str],
        strategy: str,
        dependencies: bool,
        limit: int | None,
        tokenized: bool,
        reading: dict[str, Any],
    ) -> "TrainingSet":
        """From a treebank's files, or for `label-free` from text. reading: for `read_treebank`."""
        paths = [Path(file) for file in files]
        if strategy == "label-free" and any(_is_text(path, reading["encoding"]) for path in paths):
            text = (item for path in paths for item in sentences_of(path, tokenized, **reading))
            name = ", ".join(Path(display_name(path)).name for path in paths[:3])
            name += f" and {len(paths) - 3} more" * (len(paths) > 3)
            return cls.of(text, name, strategy, dependencies, limit)
        return cls.of(read_treebank(*files, **reading), "", strategy, dependencies, limit)

    def fit(
        self,
        model: ModelLike,
        strategy: str,
        punctuation: str,
        batch_size: int | None,
        progress: Progress | None,
    ) -> Recipe:
        from syntaxlens.jobs.fit.work import fit_recipe

        source = source_of(model)
        if source.view != "heads":
            raise SyntaxlensError("fit needs every head; save the view heads", source.name)
        recipe = fit_recipe(
            source,
            self.sentences,
            self.kind,
            strategy,
            punctuation=punctuation,
            origin=self.origin,
            batch_size=batch_size,
            progress=progress or (lambda *_: None),
        )
        return Recipe(recipe)


def _is_text(path: Path, encoding: str | None) -> bool:
    if not path.is_file():
        return str(path) == STDIN or path.is_fifo()
    return not looks_like_treebank(read_lines(path, encoding))


def check_options(strategy: str, punctuation: str) -> None:
    check_choice("strategy", strategy, stored.SUPERVISION)
    if punctuation not in stored.PUNCTUATION:
        raise SyntaxlensError("a recipe's trees are over words; use --punctuation context or drop")


def fit(
    model: ModelLike,
    treebank: Any = None,
    *,
    strategy: str = "probe",
    text: Any = None,
    tokenized: bool = False,
    dependencies: bool = False,
    punctuation: str = "context",
    limit: int | None = None,
    batch_size: int | None = None,
    progress: Progress | None = None,
) -> Recipe:
    """Find the heads and weights that give a model's best trees.

    treebank: as in `scan`; the recipe builds its kind of tree.
    strategy: `probe` trains a linear model on all heads, `greedy` picks a few by the gold trees,
        and `label-free` picks a few without them.
    text, tokenized: as in `parse`, in place of a treebank, for `label-free`.
    dependencies: make `label-free` build dependency trees, whatever it is given.
    punctuation: `context`, or `drop` to hide it from the model.
    limit: use only the first sentences of two or more words.

    >>> import syntaxlens as sl
    >>> model = sl.load_model("google/bert_uncased_L-2_H-128_A-2")
    >>> recipe = sl.fit(model, strategy="probe")
    >>> len(sl.parse(model, "The old cat sat.", recipe=recipe))
    1
    """
    check_options(strategy, punctuation)
    if text is not None and (treebank is not None or strategy != "label-free"):
        raise SyntaxlensError(
            "text stands in for a treebank, and only with the strategy label-free"
        )
    given = treebank_of(treebank) if text is None else sentences_of(text, tokenized)
    name = text.name if isinstance(text, Path | Treebank) else "text"
    material = TrainingSet.of(given, name, strategy, dependencies, limit)
    return material.fit(model, strategy, punctuation, batch_size, progress)
