"""Cohesion: a phrase's words get their attention from within the phrase."""

import torch

from syntaxlens.methods.decoders.spans import largest_sum
from syntaxlens.methods.matrices import Matrices
from syntaxlens.methods.method import Method
from syntaxlens.methods.span_sums import block_totals, centre


def cohesion_scores(matrices: Matrices, squared: bool = False) -> torch.Tensor:
    """[..., first, last word]: the mean share of its words' incoming attention that is its own.

    Unlike in `closure`, a word that draws much attention counts as much as any other, and scores
    are not scaled up at the widths where the head hardly tells spans apart.

    squared: square the attention first, so that a few strong links outweigh many weak ones.
    """
    words = matrices.words.square() if squared else matrices.words
    shares = words / words.sum(-2, keepdim=True).add_(1e-6)
    index = torch.arange(words.shape[-1], device=words.device)
    widths = (index - index[:, None]).clamp_min_(0) + 1
    return centre(block_totals(shares).float().div_(widths), matrices.layout.spans)


def end_to_end(matrices: Matrices) -> torch.Tensor:
    """[..., first, last word]: the attention between a span's two ends, centred by width."""
    roots = matrices.words.sqrt()
    return centre((roots + roots.mT) / 2, matrices.layout.spans)


COHESION = Method("spans", cohesion_scores, largest_sum)
