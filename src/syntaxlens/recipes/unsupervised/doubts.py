"""The check that needs no gold trees. Free of torch, as a stored recipe is checked again."""

from syntaxlens.errors import warn

# On development text, trained models gave 0.3 or more, and an untrained one under 0.05.
SOUND_AGREEMENT = 0.25


def doubt_of(agreement: float | None) -> str:
    """What to say of a low one. agreement: a `Teacher`'s, or None for a recipe that has none."""
    if agreement is None or agreement >= SOUND_AGREEMENT:
        return ""
    figure = f"{agreement:.3f}, where under {SOUND_AGREEMENT} is doubtful"
    problem = f"recipe's heads hardly agree beyond position ({figure})"
    return f"{problem}, so its trees may show little syntax"


def doubt_agreement(agreement: float | None) -> None:
    if doubt := doubt_of(agreement):
        advice = "fit on more text, more layers or another model, or use the strategy probe"
        warn(f"this {doubt}; {advice}")
