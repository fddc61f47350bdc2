"""The tuned path against plain transformers, in many families."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from language_models import CAUSAL, HEADS, LAYERS, MASKED, at_heads, gated, plain_scores, saved
from language_models import tokenizer as letters

from syntaxlens.models import kernels
from syntaxlens.models.language import model as language
from syntaxlens.models.language import output
from syntaxlens.models.language.model import Shortcuts, language_model
from syntaxlens.models.source import Edits
from syntaxlens.reading.language import Scoring

TEXTS = ["we go up now", "we go on", "it is", "we go up now!"]
WORDS = letters()
GENERAL = "bloom", "mpnet"
MASK = np.zeros((LAYERS, HEADS), bool)
MASK[1, 2] = MASK[2, 0] = True


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    loaded = {}

    def of_family(family):
        if family not in loaded:
            folder, model = saved(tmp_path_factory.mktemp(family), family)
            loaded[family] = language_model(folder, "cpu"), model
        return loaded[family]

    return of_family


def expected(model, **how):
    with torch.no_grad():
        return torch.cat([plain_scores(model, WORDS, text, **how) for text in TEXTS]).numpy()


def found(ours, edits=None, cuts=()):
    items = ours.tokenizer.spell(TEXTS)
    if cuts:  # a causal model has no need of words, so it is told them here
        owners = ([-1 if w is None else w for w in WORDS(text).word_ids()] for text in TEXTS)
        items = [
            replace(item, words=tuple(own[: len(item.ids)]), cuts=cuts)
            for item, own in zip(items, owners, strict=True)
        ]
    return np.concatenate(ours.log_probs(items, edits or [Edits()]), axis=1)


@pytest.mark.parametrize("family", [*CAUSAL, *MASKED])
def test_scores_and_masked_heads_are_the_librarys(load, family):
    ours, model = load(family)
    plain, masked = found(ours, [Edits(), Edits(MASK)])
    assert plain == pytest.approx(expected(model), abs=1e-3)
    blocked = family not in ("gemma2", "granite")  # which cap or scale their logits
    assert ours.shortcuts == Shortcuts(family not in GENERAL, True, blocked, family != "albert")
    assert masked == pytest.approx(found(ours, [Edits(MASK)])[0], abs=1e-3)
    assert abs(masked - plain).max() > 0.01
    if family != "albert":  # whose layers are one module
        with gated(model, torch.tensor(~MASK).float()):
            assert masked == pytest.approx(expected(model), abs=1e-3)


def test_a_piece_can_be_masked_alone(load, monkeypatch):
    ours, model = load("bert")
    monkeypatch.setattr(ours, "pll", "piece")
    assert found(ours)[0] == pytest.approx(expected(model, pll="piece"), abs=1e-3)
    assert found(ours)[0] != pytest.approx(expected(model), abs=1e-2)


@pytest.mark.parametrize("packed", [True, False])
@pytest.mark.parametrize("family", ["gpt2", "llama", "bert", "roberta"])
def test_a_cut_edge_is_the_librarys_attention_mask(load, family, packed, monkeypatch):
    ours, model = load(family)
    monkeypatch.setattr(ours, "shortcuts", replace(ours.shortcuts, packed=packed))
    cuts = ((0, 1),)
    uncut, cut = found(ours, [Edits(), Edits(cut_layers=range(LAYERS))], cuts)
    assert cut == pytest.approx(expected(model, cuts=cuts), abs=1e-3)
    assert uncut == pytest.approx(expected(model), abs=1e-3)
    assert abs(cut - uncut).max() > 0.1


def test_an_edge_is_cut_in_one_layer(load):
    ours, model = load("bert")

    def without_mask(_layer, inputs, named):
        assert inputs[1].ndim == 4
        return (inputs[0], None, *inputs[2:]), named

    others = model.bert.encoder.layer[::2]
    hooks = [layer.register_forward_pre_hook(without_mask, with_kwargs=True) for layer in others]
    with hooks[0], hooks[1]:
        wanted = expected(model, cuts=[(0, 1)])
    uncut, cut = found(ours, [Edits(), Edits(cut_layers=[1])], ((0, 1),))
    assert cut == pytest.approx(wanted, abs=1e-3)
    assert abs(cut - uncut).max() > 0.01


@pytest.mark.parametrize("by_mean", [False, True])
@pytest.mark.parametrize("family", ["gpt2", "gemma2", "bert", *GENERAL])
def test_means_and_gradients_are_those_at_the_heads_outputs(load, family, by_mean, monkeypatch):
    monkeypatch.setattr(language, "_CPU_BUDGET", (30, 1 << 20))
    ours, model = load(family)
    scoring, items, means = Scoring(ours), ours.tokenizer.spell(TEXTS), None
    if by_mean:
        seen = [[] for _ in range(LAYERS)]

        def note(layer, outputs):
            # A causal model is given neither the end token nor the last piece.
            seen[layer].append((outputs[:, :-2] if ours.causal else outputs).flatten(0, 1))
            return outputs

        with at_heads(model, note):
            expected(model)
        means = torch.stack([torch.cat(layer).mean(0) for layer in seen])
        assert scoring.head_means(items) == pytest.approx(means.numpy(), abs=1e-4)
        with gated(model, torch.tensor(~MASK).float(), means):
            wanted = expected(model)
        assert found(ours, [Edits(MASK, means.numpy())])[0] == pytest.approx(wanted, abs=1e-3)
    log_probs, effects = scoring.pair_effects(items, [1, 0], means.numpy() if by_mean else None)
    for group, pair in ((1, 0), (0, 1)):
        gates = torch.ones(LAYERS, HEADS, requires_grad=True)
        with gated(model, gates, means):
            good, bad = (plain_scores(model, WORDS, t).sum() for t in TEXTS[2 * pair :][:2])
        assert log_probs[pair] == pytest.approx([good.item(), bad.item()], abs=1e-3)
        gradient = torch.autograd.grad(good - bad, gates)[0].numpy()
        assert effects[group] == pytest.approx(-gradient, abs=1e-2, rel=1e-3)


def test_nothing_is_computed_twice(load, monkeypatch):
    ours, _ = load("gpt2")
    found(ours, [Edits(), Edits(MASK)])
    monkeypatch.setattr(ours.network, "parallel", False)  # so that this very model runs
    model, calls = ours.network.model, []

    def watch(name, module):
        return module.register_forward_hook(lambda _, x, __: calls.append((name, x[0].shape[1])))

    with watch("first", model.transformer.h[0].mlp), watch("second", model.transformer.h[1].mlp):
        found(ours, [Edits(), Edits(MASK)])
    beginnings = {
        text.replace(" ", "")[:end] for text in TEXTS for end in range(len(text.replace(" ", "")))
    }
    assert calls == [(name, len(beginnings)) for name in ("first", "second", "second")]


def test_a_path_that_changes_the_scores_is_not_taken(tmp_path, monkeypatch):
    shared_logits = language.hooks.shared_logits
    monkeypatch.setattr(
        language.hooks, "shared_logits", lambda *given: shared_logits(*given) * 1.01
    )
    folder, model = saved(tmp_path, "gpt2")
    ours = language_model(folder, "cpu")
    assert not ours.shortcuts.packed
    assert found(ours)[0] == pytest.approx(expected(model), abs=1e-3)


def test_the_gradient_passes_through_packed_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(output, "_BLOCK", 50)
    folder, _ = saved(tmp_path, "gpt2")
    effects = []
    for onednn in (False, True):
        monkeypatch.setattr(kernels, "_onednn_is_faster", lambda _, onednn=onednn: onednn)
        with torch.inference_mode():  # as a caller may have it
            ours = language_model(folder, "cpu")
            effects.append(Scoring(ours).pair_effects(ours.tokenizer.spell(TEXTS), [0, 0], None)[1])
        assert ours.shortcuts.packed and ours.shortcuts.blocked
    if ours.network.model.transformer.h[0].mlp.c_fc.weight.numel():
        pytest.skip("this torch packs no weights")
    assert effects[1] == pytest.approx(effects[0], abs=1e-3)
