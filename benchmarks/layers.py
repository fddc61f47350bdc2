"""What `--each-layer` costs beside one probe: python benchmarks/layers.py TRAIN TEST [MODEL]

Time is the processor's, from the loaded model to the recipe.
"""

import sys
import time

import syntaxlens as sl

TREES, TEST_TREES = 500, 300


def main(train, test, name="bert-base-uncased"):
    model, treebank = sl.load_model(name, device="cpu"), sl.read_treebank(train)
    layer = model.layers // 2
    sl.fit(model, treebank, limit=10)  # so that nothing is compiled while the clock runs

    def timed(label, **options):
        start = time.process_time()
        recipe = sl.fit(model, treebank, strategy="probe", limit=TREES, **options)
        print(f"{label}: {time.process_time() - start:.1f} s", flush=True)
        return recipe

    timed("all layers together")
    each, alone = timed("each layer", each_layer=True), timed(f"layer {layer}", layers=layer)
    scans = sl.scan_many(model, test, [{"recipe": r, "limit": TEST_TREES} for r in (each, alone)])
    for label, scan in zip(("each layer", f"layer {layer}"), scans, strict=True):
        metric = scan.to_dict()["metric"]
        print(f"{label}, {metric}:", *(f"{result[metric]:.2f}" for result in scan.results))


if __name__ == "__main__":
    main(*sys.argv[1:])
