"""`syntaxlens inspect`."""

import syntaxlens as sl
from syntaxlens.cli import options, terminal


def inspect(
    treebanks: options.Treebanks = None,
    skip_bad: options.SkipBad = False,
    encoding: options.Encoding = None,
    conventions: options.Conventions = None,
    protocol: options.Protocol = None,
    limit: options.Limit = None,
    as_json: options.Json = False,
) -> None:
    """Show what is read from a treebank, and its baselines.

    Example: syntaxlens inspect wsj/23
    """
    reading = options.reading(encoding, skip_bad, conventions)
    treebank = sl.read_treebank(*treebanks or (), **reading)
    found = sl.inspect(treebank, protocol=protocol or "standard", limit=limit)
    if as_json:
        terminal.print_json(found)
        return

    from syntaxlens.draw.scores import baselines_table

    terminal.print_corpus(found)
    for title in ("conventions", "dropped"):
        if found[title]:
            terminal.say(f"\n{title.capitalize()}")
            for name, value in found[title].items():
                terminal.say(f"  {name}: {value}")
    terminal.say("\nAs the model sees them; ‹punctuation› is not scored")
    for example in found["examples"]:
        tokens = zip(example["tokens"], example["is_word"], strict=True)
        terminal.say("  " + " ".join(token if word else f"‹{token}›" for token, word in tokens))
    terminal.show(baselines_table(found))
