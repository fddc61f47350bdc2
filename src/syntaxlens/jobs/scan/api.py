"""`scan` and `scan_many`."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from syntaxlens.corpora.treebanks.inputs import treebank_of
from syntaxlens.errors import SyntaxlensError, check_choice
from syntaxlens.jobs.scan.result import Scan
from syntaxlens.jobs.scan.work import run_scans
from syntaxlens.models.source import Source
from syntaxlens.reading.method_readout import method_readout
from syntaxlens.reading.model import ModelLike, source_of
from syntaxlens.reading.readout import Readout
from syntaxlens.reading.settings import HeadNames, LayerNumbers, Settings
from syntaxlens.recipes.readout import note_overlap, recipe_readout
from syntaxlens.trees import Progress, Treebank

_OPTIONS = tuple(name for name in Settings.__dataclass_fields__ if name != "supervision")


def scan(
    model: ModelLike,
    treebank: Any = None,
    *,
    method: str | Callable[..., Any] | None = None,
    view: str | None = None,
    recipe: Any = None,
    heads: HeadNames | None = None,
    layers: LayerNumbers | None = None,
    bias: float | None = None,
    measure: str | None = None,
    reverse: bool | None = None,
    pooling: str | None = None,
    punctuation: str | None = None,
    special_tokens: bool | None = None,
    prefix: str | None = None,
    protocol: str | None = None,
    subtypes: bool | None = None,
    limit: int | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    examples: bool = True,
    batch_size: int | None = None,
    ray: str | None = None,
    progress: Progress | None = None,
) -> Scan:
    """Score the trees of every head, or every layer, against a treebank.

    model: what `load_model` gives or takes, or matrices (`Attention`) for every sentence.
    treebank: what `read_treebank` gives or takes; by default the built-in one.
    method: a name, by default `distance` or for dependencies `arcs`; or a function from a word
        matrix [n, n] to the scores [n, n] of the spans from i to j, or of the edges.
    view: `heads` (the default), `layers` or `rollout`.
    recipe: what `load_recipe` gives or takes, or `shipped`, in place of a method and a view.
    heads: only these count, as in "7.9,9.3". layers: only these are scored, as in "0-5".
    bias, measure: of `distance`; 1.5, and `jsd` or `hellinger`. reverse: of `argmax`.
    pooling: `sum` or `mean`, for a word's columns.
    punctuation, special_tokens, prefix: what the model sees; the default is the method's.
    protocol: `standard` or `strict`. subtypes: tell `nmod:poss` from `nmod`.
    limit: score only the first sentences.
    out: a folder for the run, its figures and its report. An interrupted scan goes on there.
    examples: whether the report shows some of the treebank's sentences.
    batch_size: in pieces. ray: `local` or a cluster's address.
    progress: called with a label, the sentences done and their total.

    >>> import syntaxlens as sl
    >>> scan = sl.scan("google/bert_uncased_L-2_H-128_A-2", method="closure")
    >>> len(scan.results), scan.best["supervision"]
    (4, 'head choice')
    """
    options = {name: value for name, value in locals().items() if name in _OPTIONS}
    gold, source = treebank_of(treebank), source_of(model)
    folders = None if out is None else [Path(out)]
    readouts = [_readout(source, gold, options)]
    return _run(source, gold, readouts, folders, overwrite, examples, batch_size, ray, progress)[0]


def scan_many(
    model: ModelLike,
    treebank: Any,
    settings: Sequence[Mapping[str, Any]],
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    examples: bool = True,
    batch_size: int | None = None,
    ray: str | None = None,
    progress: Progress | None = None,
) -> list[Scan]:
    """Several scans at once; those that give the model the same input share one pass.

    settings: for each scan, its options of `scan`, from `method` to `limit`.
    out: each run gets a folder in it, such as `closure-heads`.

    >>> import syntaxlens as sl
    >>> settings = [{"method": "closure"}, {"method": "split", "view": "rollout"}]
    >>> scans = sl.scan_many("google/bert_uncased_L-2_H-128_A-2", None, settings)
    >>> [len(scan.results) for scan in scans]
    [4, 2]
    """
    if not settings or not all(isinstance(options, Mapping) for options in settings):
        raise SyntaxlensError(
            'give a list with each scan\'s settings, as in [{"method": "closure"}]'
        )
    gold, source = treebank_of(treebank), source_of(model)
    readouts = [_readout(source, gold, options) for options in settings]
    folders = None
    if out is not None:
        folders, seen = [], Counter[str]()
        for readout in readouts:
            name = f"{readout.settings.method}-{readout.settings.view}"
            seen[name] += 1
            folders.append(Path(out, name if seen[name] == 1 else f"{name}-{seen[name]}"))
    return _run(source, gold, readouts, folders, overwrite, examples, batch_size, ray, progress)


def _readout(source: Source, treebank: Treebank, options: Mapping[str, Any]) -> Readout:
    for name in options:
        check_choice("option", name, _OPTIONS)
    rest = {name: value for name, value in options.items() if name != "recipe"}
    if options.get("recipe") is None:
        return method_readout(source, treebank.kind, rest.pop("method", None), rest)
    return recipe_readout(source, options["recipe"], treebank.kind, rest)


def _run(
    source: Source,
    treebank: Treebank,
    readouts: Sequence[Readout],
    folders: Sequence[Path] | None,
    overwrite: bool,
    examples: bool,
    batch_size: int | None,
    ray: str | None,
    progress: Progress | None,
) -> list[Scan]:
    runs = run_scans(
        source,
        note_overlap(treebank, readouts),
        readouts,
        folders,
        overwrite=overwrite,
        batch_size=batch_size,
        ray=ray,
        progress=progress,
        present=(lambda run: Scan(run)._write(run.folder, examples)) if folders else None,
    )
    return [Scan(run) for run in runs]
