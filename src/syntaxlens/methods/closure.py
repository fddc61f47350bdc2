"""Closure: a phrase is a span that keeps its attention to itself."""

import torch

from syntaxlens.methods import on_cpu
from syntaxlens.methods.decoders.spans import largest_sum
from syntaxlens.methods.matrices import Matrices
from syntaxlens.methods.method import Method
from syntaxlens.methods.span_sums import block_totals, centre, span_totals


def closure_scores(matrices: Matrices) -> torch.Tensor:
    """[..., first, last word]: the share of a span's incoming attention that is its own."""
    words = matrices.words
    if words.is_cpu:
        return torch.from_numpy(on_cpu.closure(words.numpy(), matrices.layout.lengths))
    received = span_totals(words.sum(-2)).float().abs_().add_(0.001)
    return centre(block_totals(words).float().div_(received), matrices.layout.spans, scaled=True)


CLOSURE = Method("spans", closure_scores, largest_sum)
