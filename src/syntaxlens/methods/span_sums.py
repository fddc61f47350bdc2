"""Sums over every span at once, from prefix sums. In float64, as they cancel."""

import torch
from torch.nn.functional import pad


def span_totals(values: torch.Tensor) -> torch.Tensor:
    """values: [..., words]. Gives at [..., i, j] their sum from i to j; for j < i, junk."""
    values = values.double()
    upto = values.cumsum(-1)
    return upto[..., None, :] - (upto - values)[..., :, None]


def block_totals(matrix: torch.Tensor) -> torch.Tensor:
    """matrix: [..., words, words]. Gives at [..., i, j] the sum of its square from i to j."""
    prefix = pad(matrix, (1, 0, 1, 0)).double().cumsum_(-1).cumsum_(-2)
    corner = prefix.diagonal(dim1=-2, dim2=-1).contiguous()
    total = corner[..., None, 1:] + corner[..., :-1, None]
    return total.sub_(prefix[..., :-1, 1:]).sub_(prefix.mT[..., :-1, 1:])


def _by_width(chart: torch.Tensor) -> torch.Tensor:
    """A copy in which [..., i, w] is the span from i to i + w."""
    words = chart.shape[-1]
    return pad(chart.flatten(-2), (0, words)).view(*chart.shape[:-1], words + 1)


def centre(chart: torch.Tensor, spans: torch.Tensor, scaled: bool = False) -> torch.Tensor:
    """x - mean among a sentence's spans of one width, over std + 0.01 if scaled; 0 for a word.

    chart: [..., words, words], finite. spans: `Layout.spans`.
    """
    real = _by_width(spans.triu(1))
    count = real.sum(-2, keepdim=True).clamp_min_(1)
    values = _by_width(chart.float()).mul_(real)
    values.sub_(values.sum(-2, keepdim=True) / count).mul_(real)
    if scaled:
        values.div_((values.square().sum(-2, keepdim=True) / count).sqrt_().add_(0.01))
    return values.flatten(-2)[..., : -chart.shape[-1]].view(chart.shape)
