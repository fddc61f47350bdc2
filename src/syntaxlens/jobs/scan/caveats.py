"""A scan's warnings as whole sentences, to stand beside its figures wherever they are shown.

Each function gives the sentence, or an empty string if there is nothing to say.
"""

from collections.abc import Sequence

from syntaxlens.corpora.treebanks.brackets import TEXT_LINES
from syntaxlens.errors import as_sentence, counted
from syntaxlens.models.source import Source, doubt_of_unknown_words
from syntaxlens.reading.recipe_info import RecipeInfo
from syntaxlens.reading.settings import Settings
from syntaxlens.scoring.choice import FEWEST_SENTENCES
from syntaxlens.trees import Identity, Place, Treebank

CONTROL = "The model's weights are random: this run is a control."


def of_unknown_words(unknown: int, words: int) -> str:
    doubt = doubt_of_unknown_words(unknown, words)
    return doubt and as_sentence(doubt)


def of_recipe(recipe: RecipeInfo | None, model: Identity) -> str:
    if recipe is None:
        return ""
    if mismatch := model.no_control_of(recipe.model):
        return as_sentence(mismatch)
    if recipe.model.revision == model.revision:
        return ""
    # A saved copy of a model has another revision too, and a run cannot tell it from a tuned one.
    fitted = f"The recipe was fitted on {recipe.model.name}@{recipe.model.revision}"
    return f"{fitted}. If this model's weights differ from those, its heads may do other things."


def of_size(sentences: int) -> str:
    if sentences >= FEWEST_SENTENCES:
        return ""
    few = f"Only {counted(sentences, 'sentence')} {'was' if sentences == 1 else 'were'} scored"
    return f"{few}, so chance may decide the figures. A test needs {FEWEST_SENTENCES}."


def of_language(source: Source, settings: Settings) -> str:
    if source.languages and settings.source_language is None:
        return "The model needs the text's language, and --source-language was not given."
    return ""


def of_layers(asked: Sequence[int], places: Sequence[Place]) -> str:
    read = {place.layer for place in places}
    missing = ", ".join(str(layer) for layer in asked if layer not in read)
    return f"Layers left out, as they have no attention: {missing}." if missing else ""


def of_reading(treebank: Treebank) -> str:
    count = treebank.dropped.get(TEXT_LINES)
    return f"Passed over {TEXT_LINES}: {count:,}." if count else ""
