"""The check that needs no gold trees. Free of torch, as a stored recipe is checked again."""

from syntaxlens.errors import warn

# On development text, trained models gave 0.3 or more, and heads that show only position about 0.1.
SOUND_AGREEMENT = 0.25


def doubt_agreement(agreement: float | None) -> None:
    """agreement: a `Team`'s, or None for a recipe that has none."""
    if agreement is not None and agreement < SOUND_AGREEMENT:
        warn(
            f"this recipe's heads hardly agree beyond position ({agreement:.2f}, where "
            f"{SOUND_AGREEMENT} or more is sound), so its trees may show little syntax; fit on "
            "more text, more layers or another model, or use the strategy probe"
        )
