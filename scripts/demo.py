"""`make demo`: which trees BERT's attention holds, and whether BERT uses the heads that hold them.

It calls only what `import syntaxlens` offers, so it is also an example to copy from.
"""

import textwrap
from pathlib import Path

import syntaxlens as sl

SENTENCE = "The keys to the cabinet are missing."

# The short answers, by the `outcome` of a scan's verdict and by the `verdict` of an ablation.
BEATS = {"beats": "Yes.", "ties": "Not clearly.", "loses": "No."}
USES = {
    "used": "It seems so.",
    "used, but others more": "It seems so, but it needs other heads more.",
    "not the most used": "Not clearly, and it needs other heads more.",
    "unclear": "That is unclear.",
}


def say(text, indent=""):
    lines = textwrap.wrap(text, 100 - len(indent), break_long_words=False, break_on_hyphens=False)
    print(textwrap.indent("\n".join(lines), indent), flush=True)


def tell_scan(question, scan):
    verdict = scan.to_dict()["verdict"]
    print(f"\n{question} {BEATS[verdict['outcome']]}")
    say(verdict["text"], "   ")


def with_interval(change):
    return "{value:+z.2f} (95% interval {low:+z.2f} to {high:+z.2f})".format(**change)


def tell_masking(ablation):
    checks = ablation["checks"]
    best, used, random = checks["syntactic"], checks["used"], checks["random"]
    print(f"\n4. Does the model use the best heads by `closure`? {USES[ablation['verdict']]}")
    say(
        f"On {checks['held_out']} pairs of sentences, the model prefers the grammatical one by a "
        f"margin of {checks['unmasked']:.2f} in log-probability. Switching off "
        f"{len(best['heads'])} heads changes that margin by:",
        "   ",
    )
    low, high = min(random), max(random)
    changes = {
        f"the best by `closure` ({', '.join(best['heads'])})": with_interval(best["change"]),
        "random heads of the same layers": f"{low:+z.2f} to {high:+z.2f} in {len(random)} tries",
        "those that mattered most on other pairs": with_interval(used["change"]),
    }
    for heads, change in changes.items():
        print(f"     {heads:<50} {change}")


def demo(name, out, recipe="shipped", parser="shipped-parser"):
    say(
        f"Does the attention of {name} hold syntax? We read a tree from each attention head. "
        "Sentence F1 says how well its phrases match those of a treebank, from 0 to 100. A "
        "baseline is a tree that is built without the model, such as a right-branching one."
    )
    model = sl.load_model(name)
    settings = [{"method": "distance"}, {"method": "closure"}, {"recipe": recipe}]
    distance, closure, combined = sl.scan_many(model, None, settings, out=out, overwrite=True)
    tell_scan("1. Does the method of Luo (2021), `distance`, beat the baselines?", distance)
    tell_scan("2. Does our method, `closure`, beat them?", closure)
    fitted = "" if combined.best["supervision"] == "none" else " This one was fitted on a treebank."
    say(f"A recipe combines many heads.{fitted} {combined.to_dict()['verdict']['text']}", "   ")

    (tree,) = sl.parse(model, SENTENCE, recipe=parser)
    print("\n3. A small parser that was trained on this model also names the phrases.")
    print(textwrap.indent(str(tree), "   "), flush=True)

    where = {"out": out / "masking", "overwrite": True}
    tell_masking(sl.ablate(model, "pairs", ranking=closure, each_head=True, **where).to_dict())

    print("\nThe treebank and the pairs are model-labelled, so do not report these figures.")
    print(f"Each folder in {out} has a report.html. To see the trees of your own sentences, run:")
    print(f"   syntaxlens explore {name} {out}")


if __name__ == "__main__":
    demo("bert-base-uncased", Path("out/demo"))
