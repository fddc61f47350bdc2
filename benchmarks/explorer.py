"""How long the explorer takes to answer, from the request to the last byte of both pictures."""

import statistics
import sys
import threading
import time
from http.client import HTTPConnection
from urllib.parse import urlencode

import syntaxlens as sl
from syntaxlens.server import serving
from syntaxlens.server.app import make_app
from syntaxlens.server.explorer import Explorer

# 20 words, of which the last changes, so that no sentence is remembered.
SENTENCE = (
    "The committee that the governor appointed last spring said on Tuesday that it would not "
    "publish its report before {}."
)
MONTHS = ("January", "February", "March", "April", "June", "July", "August", "October")


def time_explorer(model: sl.Model) -> dict[str, float]:
    """The median seconds for a `new_sentence` and for `another_head`, after one warm-up."""
    server = serving.make_server(make_app(Explorer([model])))
    with serving.listen("127.0.0.1", 0) as listener:
        connection = HTTPConnection(*listener.getsockname())
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()

        def seconds(month: str, layer: int, head: int) -> float:
            state = {"model": 0, "method": "closure", "view": "heads", "layer": layer, "head": head}
            query = urlencode({"text": SENTENCE.format(month), **state})
            start = time.perf_counter()
            connection.request("GET", f"/api/panel?{query}")
            answer = connection.getresponse().read().decode()
            if answer.count("<svg") != 2:
                raise RuntimeError(f"the explorer drew no pictures: {answer}")
            return time.perf_counter() - start

        try:
            last = model.layers - 1
            pairs = [(seconds(m, last, 0), seconds(m, last, model.heads - 1)) for m in MONTHS]
        finally:
            connection.close()
            server.should_exit = True
            thread.join()
    sentences, heads = zip(*pairs[1:], strict=True)
    return {"new_sentence": statistics.median(sentences), "another_head": statistics.median(heads)}


if __name__ == "__main__":
    name = sys.argv[1] if len(sys.argv) > 1 else "bert-base-uncased"
    for task, taken in time_explorer(sl.load_model(name)).items():
        print(f"{task.replace('_', ' ')}: {taken:.3f} s")
