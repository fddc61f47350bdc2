"""Split (Mareček and Rosa 2018, section 3): both halves attend to themselves."""

import torch

from syntaxlens.methods.decoders.spans import split_by_product
from syntaxlens.methods.matrices import Matrices
from syntaxlens.methods.method import Method
from syntaxlens.methods.span_sums import block_totals, span_totals


def split_scores(matrices: Matrices) -> torch.Tensor:
    """[..., first, last word]: what a span's pieces pay to its pieces, over their number."""
    layout = matrices.layout
    within = block_totals(layout.members[:, None] @ matrices.to_words)
    return within.float().div_(span_totals(layout.sizes).float().clamp_min_(1))


SPLIT = Method("spans", split_scores, split_by_product)
