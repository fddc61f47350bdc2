import json
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from syntaxlens.errors import SyntaxlensError
from syntaxlens.recipes.recipe import read_recipe, write_recipe
from syntaxlens.trees import Head

FIXTURE = Path(__file__).parents[1] / "fixtures/v1/recipe.json"


def edited(folder, keys, value):
    document = place = json.loads(FIXTURE.read_text())
    for key in keys[:-1]:
        place = place[key]
    place[keys[-1]] = value
    path = folder / "recipe.json"
    path.write_text(json.dumps(document))
    return path


def test_a_recipe_of_version_1_opens_whole():
    recipe = read_recipe(FIXTURE)
    assert recipe.to_dict() == json.loads(FIXTURE.read_text())
    assert (recipe.strategy, recipe.supervision, recipe.form) == ("probe", "trained probe", "spans")
    assert list(recipe.weights) == [Head(0, 0), Head(0, 1), Head(1, 0), Head(1, 1)]


def test_a_head_has_one_line_and_any_name_survives(tmp_path):
    recipe = read_recipe(FIXTURE)
    recipe = replace(recipe, fitted_on=replace(recipe.fitted_on, name='[\n "č",\n 2\n]'))
    write_recipe(tmp_path / "recipe.json", recipe)
    assert read_recipe(tmp_path / "recipe.json") == recipe
    lines = (tmp_path / "recipe.json").read_text().splitlines()
    assert f'  "0.1": {list(recipe.weights[Head(0, 1)])},' in lines


def test_the_digest_follows_the_weights_and_not_the_names(tmp_path):
    digest = read_recipe(FIXTURE).digest
    assert read_recipe(edited(tmp_path, ["fitted_on", "name"], "other")).digest == digest
    assert read_recipe(edited(tmp_path, ["heads", "0.1", 3], 9)).digest != digest
    assert read_recipe(edited(tmp_path, ["sentence", "span: bias"], 9)).digest != digest


@pytest.mark.parametrize(
    ("keys", "value", "message"),
    [
        (["version"], 4, "upgrade syntaxlens"),
        (["format"], "syntaxlens-run", "no syntaxlens recipe"),
        (["kind"], "semantic", "'semantic' - at `kind`"),
        (["kind"], "dependency", "no feature 'span: "),
        (["strategy"], "lucky", "unknown strategy"),
        (["supervision"], "none", "unknown supervision .* trained probe"),
        (["punctuation"], "keep", "unknown punctuation .* context, drop"),
        (["model", "layers"], 1, "no head '1.0'"),
        (["model", "heads"], "2", "got `str` - at `model.heads`"),
        (["features", 0], "span: cohesion", "named twice"),
        (["features", 0], [], "got `array` - at `features"),
        (["heads"], {}, "no head has any weight"),
        (["heads", "0.0,0.1"], [1], "no head '0.0,0.1'"),
        (["heads", "x"], [1], "names no head"),
        (["heads", "0.0"], [1], "needs a list of 27"),
        (["heads", "0.0", 0], float("nan"), "Expected `float` .* at `heads"),
        (["heads", "0.0", 0], 10**400, "out of range - at `heads"),
        (["heads", "0.0", 0], True, "got `bool` - at `heads"),
        (["sentence", "span: bias"], "1", "got `str` - at `sentence"),
        (["fitted_on", "fingerprints"], [{}], "at `fitted_on.fingerprints"),
    ],
)
def test_nonsense_is_refused_with_its_cause(tmp_path, keys, value, message):
    with pytest.raises(SyntaxlensError, match=message) as refusal:
        read_recipe(edited(tmp_path, keys, value))
    assert refusal.value.file.endswith("recipe.json")


def places(value, keys=()):
    inner = value.items() if isinstance(value, dict) else enumerate(value[:1])
    for key, item in inner:
        yield [*keys, key]
        if isinstance(item, dict | list):
            yield from places(item, (*keys, key))


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=3,
)


@given(st.sampled_from(list(places(json.loads(FIXTURE.read_text())))), ANY_JSON)
def test_any_edit_gives_a_recipe_or_one_line(tmp_path_factory, keys, value):
    path = edited(tmp_path_factory.mktemp("edit"), keys, value)
    try:
        recipe = read_recipe(path)
    except SyntaxlensError as error:
        assert "\n" not in str(error)
    else:
        write_recipe(path, recipe)
        assert read_recipe(path) == recipe
