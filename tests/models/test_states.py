"""The hidden states that we read against the library's own, one sentence at a time."""

import numpy as np
import pytest
import torch
from families import FAMILIES, letter_tokenizer, random_network

import syntaxlens as sl
from syntaxlens.models.source import Framing
from syntaxlens.reading.capture import Keeper
from syntaxlens.reading.engine import read


@pytest.mark.parametrize("family", FAMILIES)
def test_a_layers_state_is_the_librarys_of_that_number(family):
    network = random_network(family)
    source = sl.load_model(network, letter_tokenizer())._source
    encoded, found = source.encode(sl.read_treebank().sentences[:9], Framing()), {}

    def keep_for(group):
        def keep(layer, heads):
            for item, own in zip(group, heads.states, strict=True):
                found[id(item), layer] = own[: len(item.ids)]

        return keep

    read(source, encoded, [Keeper(4, keep_for, states=True)])
    assert (source.width, source.state_layers) == (32, (0, 1, 2, 3))
    library = network.encoder if network.config.is_encoder_decoder else network
    for item in encoded:
        with torch.no_grad():
            output = library(input_ids=torch.tensor([item.ids]), output_hidden_states=True)
        for layer in range(4):  # the last is the model's output
            expected = output.hidden_states[layer][0]
            np.testing.assert_allclose(found[id(item), layer], expected, atol=1e-3, rtol=1e-3)


def test_states_are_refused_where_one_block_attends_twice():
    model = sl.load_model(random_network("albert", inner_group_num=2), letter_tokenizer())
    with pytest.raises(sl.SyntaxlensError, match="no hidden states"):
        sl.fit(model, strategy="parser")
