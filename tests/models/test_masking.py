import numpy as np
import pytest
import torch
import transformers
from task_data import random_model, toy_rows

from syntaxlens.corpora.text.sentences import sentence_from_tokens
from syntaxlens.errors import SyntaxlensError
from syntaxlens.models.classifier import batches_of, encode, logits_of, trained_classifier
from syntaxlens.models.source import Edits, Framing, Hooks

# Where each family keeps the projection of its heads' outputs. The last two bypass the
# library's attention interface.
PROJECTIONS = {
    "bert": "bert.encoder.layer.{}.attention.output.dense",
    "roberta": "roberta.encoder.layer.{}.attention.output.dense",
    "distilbert": "distilbert.transformer.layer.{}.attention.out_lin",
    "modernbert": "model.layers.{}.attn.Wo",
    "mpnet": "mpnet.encoder.layer.{}.attention.attn.o",
    "deberta-v2": "deberta.encoder.layer.{}.attention.output.dense",
}
MASKED = np.array([[0, 1, 0, 0], [0, 0, 0, 0], [1, 0, 0, 1]], dtype=bool)


def load(folder, family, **config):
    classifier = trained_classifier(random_model(folder, family, **config), "cpu")
    encoded, _ = encode(classifier, [(row["text"],) for row in toy_rows(12)], 128)
    return classifier, batches_of(classifier, encoded)


def without_heads(folder, family, heads):
    """The saved classifier, loaded again after these heads' columns were zeroed in its file."""
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    for layer, head in heads:
        projection = model.get_submodule(PROJECTIONS[family].format(layer))
        projection.weight.data[:, 8 * head : 8 * head + 8] = 0
    model.save_pretrained(folder / "without")
    transformers.AutoTokenizer.from_pretrained(folder).save_pretrained(folder / "without")
    return trained_classifier(str(folder / "without"), "cpu")


@pytest.mark.parametrize("family", PROJECTIONS)
def test_masking_is_zeroing_columns_of_the_output_projection(tmp_path, family):
    classifier, batches = load(tmp_path, family)
    plain = logits_of(classifier, batches)
    assert np.array_equal(logits_of(classifier, batches, np.zeros_like(MASKED)), plain)
    masked = logits_of(classifier, batches, MASKED)
    assert np.abs(masked - plain).max() > 1e-2
    assert np.array_equal(logits_of(classifier, batches), plain)

    zeroed = without_heads(tmp_path, family, np.argwhere(MASKED))
    np.testing.assert_allclose(masked, logits_of(zeroed, batches), atol=1e-5)


def test_layers_that_share_one_module_are_masked_apart(tmp_path):
    classifier, batches = load(tmp_path, "albert", embedding_size=16)
    masked = logits_of(classifier, batches, MASKED)
    gates = iter(torch.tensor(~MASKED).repeat_interleave(8, dim=1))
    classifier.parallel = False  # so that these very modules run, and not a copy
    shared = classifier.model.albert.encoder.albert_layer_groups[0].albert_layers[0].attention
    shared.dense.register_forward_pre_hook(lambda _, inputs: inputs[0] * next(gates))
    np.testing.assert_allclose(masked, logits_of(classifier, batches), atol=1e-5)


def test_a_model_that_also_attends_across_is_refused(tmp_path):
    sizes = {"decoder_layers": 1, "decoder_attention_heads": 4, "eos_token_id": 3}
    classifier, batches = load(tmp_path, "bart", **sizes)
    with pytest.raises(SyntaxlensError, match="attends 5 times in its 3 layers"):
        logits_of(classifier, batches, MASKED)


def test_a_model_without_heads_to_mask_is_refused(tmp_path):
    with pytest.raises(SyntaxlensError, match="no self-attention"):
        load(tmp_path, "fnet")


@pytest.mark.parametrize("route", ["packed", "bucketed", "general"])
def test_a_pass_that_reads_can_mask_too(tmp_path, route):
    network, _ = load(tmp_path, "bert")
    network.route = route
    group = network.encode([sentence_from_tokens(["the", "old", "cats", "run"], "1")], Framing())

    def last_layer(network, masked=None):
        seen = []
        network.run([group], Hooks(3, lambda *given: seen.append(given[-1]), Edits(masked)))
        return seen[-1][0, 1:3]

    plain, masked = last_layer(network), last_layer(network, MASKED)
    assert (masked - plain).abs().max() > 1e-3
    zeroed = without_heads(tmp_path, "bert", [(0, 1)])
    np.testing.assert_allclose(masked, last_layer(zeroed), atol=1e-5)


def test_batches_give_what_single_examples_give(tmp_path):
    classifier, batches = load(tmp_path, "bert")
    single = [
        classifier.model(**classifier.tokenizer(row["text"], return_tensors="pt")).logits
        for row in toy_rows(12)
    ]
    expected = torch.cat(single).detach().numpy()
    np.testing.assert_allclose(logits_of(classifier, batches), expected, atol=1e-5)
