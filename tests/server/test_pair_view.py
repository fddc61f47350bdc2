import math
import re

import pytest
import torch
import transformers
from browsing import downloaded, held_back, watched_page
from families import letter_tokenizer
from language_models import gated, plain_scores, random_model, tokenizer
from playwright.sync_api import expect

import syntaxlens as sl
from syntaxlens.server import pairs
from syntaxlens.server.explorer import Explorer
from syntaxlens.server.state import PairState, State

pytestmark = pytest.mark.filterwarnings("ignore:.*no better than chance")

GOOD, BAD = "The otters are here.", "The otters is here."


def figures(html, name):
    return re.findall(rf'class="{name}"[^>]*>([^<]*)<', html)


def asked(client, route="api/pair", **state):
    return client.get(route, params={"good": GOOD, "bad": BAD} | state)


def test_the_figures_are_those_of_judge_and_surprisal(unlike, tiny):
    plain = asked(unlike).text
    rows = sl.surprisal(tiny, [GOOD, BAD]).rows
    assert figures(plain, "word") == [row["word"] for row in rows]
    assert figures(plain, "bits") == [f"{row['surprisal']:.1f}" for row in rows]
    assert re.findall(r'font-weight="bold">(\w+)<', plain) == ["are", "is"]

    masked = asked(unlike, masked="1.0,0.1").text
    judged = sl.judge(tiny, [(GOOD, BAD)], heads="0.1,1.0")
    assert figures(masked, "margin") == [f"{judged.margin:+.2f}"]
    unmasked = f"{sl.judge(tiny, [(GOOD, BAD)]).margin:+.2f}"
    assert figures(masked, "unmasked") == figures(plain, "margin") == [unmasked]


def test_masked_words_and_the_estimates_are_those_of_plain_transformers(unlike, causal):
    plain, words, good, bad = causal[1], tokenizer(), "a b c", "a c b"
    gates = torch.ones(3, 4, requires_grad=True)
    with gated(plain, gates):
        before = [plain_scores(plain, words, text) for text in (good, bad)]
    (gradient,) = torch.autograd.grad(before[0].sum() - before[1].sum(), gates)
    heads = asked(unlike, "api/pair/heads", model=1, good=good, bad=bad).text
    estimates = re.findall(r'title="Head (\d)\.(\d): about (\S+) nats', heads)
    assert len(estimates) == 12
    for layer, head, estimate in estimates:
        assert float(estimate) == pytest.approx(-gradient[int(layer), int(head)].item(), abs=0.006)

    gates = torch.ones(3, 4)
    gates[1, 3] = 0
    with gated(plain, gates):
        after = [plain_scores(plain, words, text) for text in (good, bad)]
    bits = [(-torch.cat(scores) / math.log(2)).tolist() for scores in (after, before)]
    html = asked(unlike, model=1, good=good, bad=bad, masked="1.3").text
    assert figures(html, "bits") == [f"{a:.1f} ({b:.1f})" for a, b in zip(*bits, strict=True)]
    side = "good" if after[0].sum() > after[1].sum() else "bad"
    assert f"prefers the {side} sentence" in html


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"bad": " "}, "A pair needs two sentences"),
        ({"bad": GOOD}, "The two sentences are the same"),
        ({"bad": "word " * 65}, "65 pieces, and this page takes 64"),
        ({"bad": "word " * 600}, "shorten it"),
        ({"masked": "2.0"}, "no head 2.0"),
        ({"masked": "x"}, "names no head"),
        ({"model": 2}, "no such model"),
    ],
)
def test_a_bad_pair_gets_a_message(unlike, state, message):
    answer = asked(unlike, **state)
    assert answer.status_code == 400
    assert message in answer.text


def test_what_the_tokenizer_does_to_a_pair_is_said(unlike):
    answer = asked(unlike, bad=GOOD.upper()).text
    assert "prefers neither sentence" in answer
    assert '<p class="caveat">The tokenizer spells both sentences alike' in answer


def test_a_classifier_has_trees_and_says_why_it_has_no_pairs(serve, tmp_path):
    config = random_model("bert").config
    transformers.BertForSequenceClassification(config).save_pretrained(tmp_path)
    letter_tokenizer().save_pretrained(tmp_path)
    with serve(Explorer([sl.load_model(tmp_path)])) as client:
        assert client.get("api/panel?model=0&text=a b c").status_code == 200
        answer = asked(client).text
    assert answer.startswith("The pair view cannot use")
    assert "it has no trained language-model head" in answer


def test_the_language_model_is_loaded_once_and_only_for_a_pair(causal, monkeypatch):
    loads, load = [], pairs.language_model_of
    monkeypatch.setattr(pairs, "language_model_of", lambda *how: loads.append(how) or load(*how))
    explorer = Explorer([causal[0]])
    explorer.setup()
    explorer.panel(State(model=0, text="a b c"))
    assert loads == []
    for masked in "", "0.0":
        explorer.pair(PairState(good="a b", bad="b a", masked=masked))
    assert len(loads) == 1


def test_a_click_or_a_key_masks_a_head_of_one_model(browser, unlike):
    first, second = "#first-side .verdict", "#second-side .verdict"
    with watched_page(browser, str(unlike.base_url)) as page:
        page.get_by_role("button", name="Pair").click()
        page.get_by_label("Good sentence").fill(GOOD)
        page.get_by_label("Bad sentence").fill("The <img/src=x> is here.")
        page.keyboard.press("Enter")
        expect(page.locator("#first-side .word").nth(5)).to_have_text("<img/src=x>")
        expect(page.locator("#first-side .heads")).to_have_attribute("aria-busy", "false")

        with held_back(page, "**/api/pair?*"):  # the earlier margin is not that of this mask
            page.locator("#first-side .masks [value='1.0']").click()
            expect(page.locator("#first-side output")).to_have_text("Margin …")
        expect(page.locator(first)).to_contain_text("With head 1.0 masked")
        for key in "ArrowRight", "ArrowDown", "Space":
            page.keyboard.press(key)
        expect(page.locator(first)).to_contain_text("With heads 0.1, 1.0 masked")
        expect(page.locator(second)).not_to_contain_text("masked")
        margin = page.inner_text("#first-side .margin")
        expect(page.locator("#first-side output")).to_have_text(f"Margin {margin}")
        saved = downloaded(page, page.locator("#first-side .scores").get_by_label("Download"))
        assert "masked 0.1, 1.0" in saved

        page.reload()
        expect(page.locator("#first-side .masks [aria-pressed=true]")).to_have_count(2)
        page.go_back()
        expect(page.locator(first)).to_contain_text("With head 1.0 masked")
        page.locator("#first-side").get_by_text("Unmask all").click()
        expect(page.locator(first)).not_to_contain_text("masked")
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
