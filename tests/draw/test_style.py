import io
from itertools import combinations
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from syntaxlens.draw import style
from syntaxlens.draw.page import Picture


def texts_of(figure):
    stream = io.BytesIO()
    figure.savefig(stream, format="svg")  # as a user would save it
    root = ElementTree.fromstring(stream.getvalue())
    return ["".join(text.itertext()) for text in root.findall(".//{*}text")]


def test_names_stay_text_and_none_is_dropped():
    names = [r"$\notmath$", "_private", "<b>&"]
    with style.chart("Layer", "F1", title="$\\frac$ bell\a") as axes:
        for name in names:
            axes.plot([1, 2], label=name)
        style.draw_baselines(axes, {"chain": 1.5})
        figure = style.finish(axes)
    assert {*names, "chain", "Layer", "F1", r"$\frac$ bell\x07"} <= set(texts_of(figure))


def test_files_have_real_text_and_the_users_settings_survive():
    with mpl.rc_context({"font.size": 31, "svg.fonttype": "path"}):
        files = Picture("map", style.head_map([[1, 2], [3, np.nan]], "UUAS")).files()
        assert (mpl.rcParams["font.size"], mpl.rcParams["svg.fonttype"]) == (31, "path")
    assert files["figures/map.png"].startswith(b"\x89PNG")
    assert b">UUAS</text>" in files["figures/map.svg"]
    assert b"/CIDFontType2" in files["figures/map.pdf"]


@pytest.mark.parametrize("shape", [(32, 32), (16, 64), (80, 64), (32, 15)])
def test_a_large_maps_labels_touch_no_other(shape):
    figure = style.head_map(np.random.default_rng(0).random(shape), "F1", title="large")
    renderer = FigureCanvasAgg(figure).get_renderer()
    figure.draw(renderer)
    for labels in (figure.axes[0].get_xticklabels(), figure.axes[0].get_yticklabels()):
        boxes = [label.get_window_extent(renderer).padded(-0.5) for label in labels]
        assert len(boxes) >= 8
        assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_a_map_of_a_thousand_heads_is_a_small_file():
    figure = style.head_map(np.random.default_rng(0).random((32, 32)), "F1")
    assert len(style.figure_bytes(figure, "svg")) < 60_000
    assert {"Layer", "Head", "F1"} <= set(texts_of(figure))


@pytest.mark.parametrize("shape", [(2, 2), (12, 12), (24, 16)])
def test_each_heads_figure_is_in_its_cell_and_touches_no_other(shape):
    values = np.random.default_rng(0).integers(10, 101, shape).astype(float)
    figure = style.head_map(values, "F1", baselines={"right-branching": 39.5})
    renderer = FigureCanvasAgg(figure).get_renderer()
    figure.draw(renderer)
    texts = figure.axes[0].texts
    assert len(texts) == values.size
    for text in texts:
        head, layer = text.get_position()
        assert float(text.get_text()) == values[layer, head]
    boxes = [text.get_window_extent(renderer) for text in texts]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert figure.get_figwidth() == style.COLUMN


def test_a_diverging_scale_is_centred_on_no_change():
    _, scale = style.colour_scale(np.array([-1.0, 4.0, np.nan]), diverging=True)
    assert (scale.vmin, scale.vmax) == (-4, 4)


def test_a_tiny_change_is_pale():
    colours, scale = style.colour_scale(np.array([-0.07, 0.0]), diverging=True)
    assert min(colours(scale(-0.07))) > 0.8


def test_the_baselines_mark_on_the_scale_is_the_one_in_the_legend():
    figure = style.head_map([[10, 50]], "F1", baselines={"chain": 40})
    (mark,), (key,) = figure.axes[1].lines, figure.legends[0].get_lines()
    assert list(mark.get_ydata()) == [40]
    for look in ("marker", "color", "linestyle"):
        assert mpl.artist.getp(mark, look) == mpl.artist.getp(key, look)
    figure = style.head_map([[10, 50]], "F1", baselines={"chain": 60})
    assert not figure.axes[1].lines
    assert "chain 60.0, above the scale" in texts_of(figure)


def test_a_long_footer_is_whole_and_clear_of_the_legend():
    caveat = "The greedy recipe was fitted on 20 of these 20 sentences, so it is flattered. " * 3
    figure = style.with_footer(style.head_map([[10, 50]], "F1", baselines={"chain": 40}), caveat)
    renderer = FigureCanvasAgg(figure).get_renderer()
    figure.draw(renderer)
    footer, legend = (
        part.get_window_extent(renderer) for part in (figure.texts[0], figure.legends[0])
    )
    assert all(figure.bbox.contains(*corner) for corner in footer.corners())
    assert footer.y1 < legend.y0 < legend.y1 < figure.axes[0].get_tightbbox(renderer).y0
