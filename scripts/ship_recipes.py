"""Fit the recipes that come with the package: python scripts/ship_recipes.py DATA [MODEL...]

DATA is the folder into which `syntaxlens data masc english-ewt` put the corpora.
"""

import sys
from dataclasses import replace
from pathlib import Path

import syntaxlens as sl
from syntaxlens.recipes.shipped import SHIPPED_MODELS, shipped_path

CREDITS = {
    "masc/dev": "English trees of MASC (Ide et al. 2010, CC BY 3.0 US)",
    "ud/UD_English-EWT/en_ewt-ud-dev.conllu": (
        "the development set of UD English-EWT (Silveira et al. 2014, CC BY-SA 4.0)"
    ),
}


def main(data: str, *models: str) -> None:
    treebanks = [
        replace(sl.read_treebank(Path(data, place)), name=name) for place, name in CREDITS.items()
    ]
    for name in models or SHIPPED_MODELS:
        model = sl.load_model(name)
        for treebank in treebanks:
            recipe = sl.fit(model, treebank, strategy="probe")
            recipe.save(shipped_path(name, treebank.kind))
            print(recipe, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
