"""`make demo`: which trees BERT's attention holds, and whether BERT uses the heads that hold them.

It calls only what `import syntaxlens` offers, so it is also an example to copy from.
"""

import textwrap
from pathlib import Path

import syntaxlens as sl

SENTENCE = "The keys to the cabinet are on the table."

# By the `verdict` of an ablation with `each_head`.
CONCLUSIONS = {
    "used": "So the model seems to use the heads of step 2.",
    "used, but others more": "So the model seems to use the heads of step 2, but others more.",
    "not the most used": "So the heads of step 2 are not those that the model needs most.",
    "unclear": "So these few pairs leave it unclear whether the model uses the heads of step 2.",
}


def say(text, heading=""):
    if heading:
        print(f"\n{heading}")
    print(textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False), flush=True)


def masking_in_words(ablation):
    checks = ablation["checks"]
    best, random = checks["syntactic"], checks["random"]
    change, most_used = best["change"], checks["used"]["change"]["value"]
    return (
        "The margin is how much the model prefers a grammatical sentence to its ungrammatical "
        f"twin, in log-probability. On {checks['held_out']} such pairs it is "
        f"{checks['unmasked']:.2f}. Switching off the best heads of step 2 "
        f"({', '.join(best['heads'])}) changes it by {change['value']:+.2f} (95% interval "
        f"{change['low']:+.2f} to {change['high']:+.2f}). Switching off random heads of the same "
        f"layers changes it by {min(random):+z.2f} to {max(random):+z.2f} ({len(random)} tries), "
        f"and the heads that mattered most on other pairs by {most_used:+.2f}. "
        f"{CONCLUSIONS[ablation['verdict']]}"
    )


def demo(name, out, recipe="shipped", parser="shipped-parser"):
    say(
        f"Does the attention of {name} hold syntax? We read a tree from each attention head. "
        "Sentence F1, from 0 to 100, is how well its phrases match those of a treebank."
    )
    model = sl.load_model(name)
    settings = [{"method": "distance"}, {"method": "closure"}, {"recipe": recipe}]
    distance, closure, combined = sl.scan_many(model, None, settings, out=out, overwrite=True)
    say(distance.verdict, "1. The method of Luo (2021), `distance`")
    say(closure.verdict, "2. Our method, `closure`, and then a recipe that adds up many heads")
    supervised = combined.best["supervision"] != "none"
    say(combined.verdict + (" It was fitted on a treebank." if supervised else ""))

    (tree,) = sl.parse(model, SENTENCE, recipe=parser)
    print(f"\n3. A labelled tree, by a small parser that was trained on this model\n{tree}")

    print("\n4. Does the model use those heads?", flush=True)
    where = {"out": out / "masking", "overwrite": True}
    masking = sl.ablate(model, "pairs", ranking=closure, each_head=True, **where).to_dict()
    say(masking_in_words(masking))

    print()
    say(" ".join(masking["caveats"]))  # they include those of the scan
    say(f"Each folder in {out} has a report.html. To see the trees of your own sentences:")
    print(f"  syntaxlens explore {name} {out}")


if __name__ == "__main__":
    demo("bert-base-uncased", Path("out/demo"))
