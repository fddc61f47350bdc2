"""Fit the parsers that come with the package: python scripts/ship_parsers.py DATA [MODEL...]

DATA is the folder into which `syntaxlens data` put MASC and the five development sets below.
"""

import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import syntaxlens as sl
from syntaxlens.recipes.shipped import SHIPPED_PARSERS, shipped_path

MULTILINGUAL = "google-bert/bert-base-multilingual-cased"

DEVELOPMENT_SETS = {
    "English-EWT": "ud/UD_English-EWT/en_ewt-ud-dev.conllu",
    "German-GSD": "ud/UD_German-GSD/de_gsd-ud-dev.conllu",
    "Czech-CAC": "ud/UD_Czech-CAC/cs_cac-ud-dev.conllu",
    "Turkish-BOUN": "ud/UD_Turkish-BOUN/tr_boun-ud-dev.conllu",
    "Chinese-GSD": "ud/UD_Chinese-GSD/zh_gsd-ud-dev.conllu",
}


def languages(data: Path, names: Iterable[str], of_english: int | None = None) -> sl.Treebank:
    """500 trees of each language but English, without the subtypes, which differ by language."""
    sentences = []
    for name in names:
        treebank = sl.read_treebank(data / DEVELOPMENT_SETS[name])
        for item in treebank.sentences[: of_english if name == "English-EWT" else 500]:
            relations = tuple(relation.partition(":")[0] for relation in item.relations)
            sentences.append(replace(item, relations=relations))
    title = f"the development sets of UD {', '.join(names)} (CC BY-SA 4.0)"
    return replace(treebank, name=title, sentences=tuple(sentences))


def treebank_for(data: Path, model: str, kind: str) -> sl.Treebank:
    if model == MULTILINGUAL:
        return languages(data, DEVELOPMENT_SETS)
    if kind == "constituency":
        name = "English trees of MASC (Ide et al. 2010, CC BY 3.0 US)"
        return replace(sl.read_treebank(data / "masc/dev", data / "masc/train"), name=name)
    name = "the development set of UD English-EWT (Silveira et al. 2014, CC BY-SA 4.0)"
    return replace(sl.read_treebank(data / DEVELOPMENT_SETS["English-EWT"]), name=name)


def main(data: str, *models: str) -> None:
    for name in models or SHIPPED_PARSERS:
        model = sl.load_model(name)
        for kind in SHIPPED_PARSERS[name]:
            recipe = sl.fit(model, treebank_for(Path(data), name, kind), strategy="parser")
            recipe.save(shipped_path(name, kind, parser=True))
            print(recipe, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
