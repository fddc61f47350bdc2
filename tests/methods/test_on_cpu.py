"""The compiled steps against the tensor forms that a GPU runs, and against SciPy."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import jensenshannon

from syntaxlens.methods.closure import closure_scores
from syntaxlens.methods.distance import jensen_shannon
from syntaxlens.methods.matrices import Layout, Matrices

# Context at both ends, a token that is no word of the tree, and a sentence that is filled up.
OWNERS = [[-1, 0, 0, 1, 2, 3, 3, 3, 4, 5, 6, -1], [-1, 0, 1, 1, 2, -1]]
NODES = [[0, 1, 3, 4, 5, 6], [0, 1, 2]]


def stack(pooling="sum"):
    random, pieces = np.random.default_rng(0), torch.zeros(2, 3, 12, 12)
    for own, size in zip(pieces, map(len, OWNERS), strict=True):
        own[:, :size, :size] = torch.tensor(random.dirichlet(np.full(size, 0.3), (3, size)))
    pieces[:, 0] = pieces[:, 0].tril()  # a causal head, with true zeros
    return Matrices(pieces, Layout.of(OWNERS, NODES, torch.device("cpu")), pooling)


@pytest.mark.parametrize("pooling", ["sum", "mean"])
@pytest.mark.parametrize("step", [lambda item: item.words, jensen_shannon, closure_scores])
def test_a_cpu_and_a_gpu_take_equal_steps(step, pooling, monkeypatch):
    compiled = step(stack(pooling))
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    tensors = step(stack(pooling))
    if step is jensen_shannon:
        tensors[1, :, 2:] = 0  # past the sentence's end, which no decoder reads
    torch.testing.assert_close(compiled, tensors, atol=2e-5, rtol=0)


@pytest.mark.parametrize("apart", [1, 1e-2, 1e-4, 0])
def test_distances_stay_exact_where_rows_are_nearly_equal(apart):
    random, words = np.random.default_rng(0), list(range(40))
    rows = random.dirichlet(np.ones(40)) * (1 + apart * random.random((40, 40)))
    rows = torch.tensor(rows / rows.sum(1, keepdims=True), dtype=torch.float32)
    layout = Layout.of([words], [words], torch.device("cpu"))
    found = jensen_shannon(Matrices(rows[None, None], layout))[0, 0]
    exact = rows.double().numpy()
    np.testing.assert_allclose(found, jensenshannon(exact[:-1], exact[1:], axis=1), atol=1e-7)


@pytest.mark.parametrize("step", [jensen_shannon, closure_scores])
def test_nan_reaches_the_scores_where_it_is_refused(step):
    matrices = stack()
    matrices.pieces[0, 1, 1, 3] = torch.nan
    assert step(matrices)[0, 1].isnan().any()
