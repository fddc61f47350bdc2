"""How a token is put into eight bits."""

import numpy as np
import pytest
import torch

from syntaxlens.models.int8 import quantised


@pytest.mark.parametrize("shift", [0, 10, -10])
def test_a_token_comes_back_within_half_a_step_of_its_own_range(shift):
    rows = np.random.default_rng(0).normal(shift, 1, (5, 77)).astype(np.float32)
    levels, zeros, steps = quantised(torch.from_numpy(rows))
    np.testing.assert_allclose(steps, (rows.max(1, initial=0) - rows.min(1, initial=0)) / 254, 1e-6)
    restored = (levels.numpy() - zeros[:, None]) * steps[:, None]
    assert (abs(restored - rows) <= 0.501 * steps[:, None]).all()


@pytest.mark.parametrize("nan", [np.nan, -np.nan])
def test_a_single_nan_spoils_its_token_and_no_other(nan):
    rows = torch.ones(2, 40)
    rows[1, 7] = nan
    assert np.isnan(quantised(rows)[2]).tolist() == [False, True]
