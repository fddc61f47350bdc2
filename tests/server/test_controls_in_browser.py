"""What the page remembers, undoes and keeps in sight."""

import re

import pytest
from browsing import held_back, watched_page
from playwright.sync_api import expect

import syntaxlens as sl

READING = "recipe", "method", "view", "layer", "head"
LONG = "the old dog that we saw near the river " * 5
FRAME = "#first .tree .scroll"


def settle(page):
    expect(page.locator("#first svg.tree")).to_be_attached()
    expect(page.locator("[aria-busy=true]:visible")).to_have_count(0)


def choose(page, name, value):
    control = page.locator(f"[name={name}]")
    if name.endswith(("layer", "head")):
        control.fill(value)
    else:
        control.select_option(value)
    settle(page)


def reading(page, prefix=""):
    return [page.input_value(f"[name={prefix}{name}]") for name in READING]


def seen(page):
    settle(page)
    return reading(page), page.input_value("[name=run]"), page.inner_html("#first")


def test_unlike_models_open_well_and_each_has_its_own_controls(browser, unlike):
    with watched_page(browser, str(unlike.base_url)) as page:
        settle(page)
        assert reading(page)[0] == "shipped parser, constituency"
        expect(page.locator("#first svg.tree")).to_contain_text(re.compile("NP.*Confidence in %"))
        assert page.locator("#first svg.tree .shade").count() > 4  # more than the key has
        assert reading(page, "beside_") == ["", "split", "rollout", "2", "0"]

        first = page.inner_html("#first")
        choose(page, "beside_view", "heads")
        choose(page, "beside_head", "3")
        expect(page.locator("#second")).to_contain_text("from head 2.3")
        assert page.inner_html("#first") == first

        choose(page, "model", "1")
        choose(page, "beside", "0")
        choose(page, "beside_recipe", "shipped, constituency")
        expect(page.locator("#second")).to_contain_text("gold data used: head choice")
        expect(page.locator("#first")).to_contain_text("Read by split")


def test_a_link_with_one_set_of_controls_means_both_models(browser, unlike):
    link = "?model=1&beside=0&layer=2&head=3&text=a b c&method=closure&view=heads"
    with watched_page(browser, f"{unlike.base_url}{link}") as page:
        expect(page.locator("#first")).to_contain_text("closure from head 2.3")
        expect(page.locator("#second")).to_contain_text("closure from head 1.1")
        choose(page, "beside_layer", "0")
        choose(page, "head", "0")
        expect(page.locator("#second")).to_contain_text("closure from head 0.1")


def test_back_forward_and_reload_give_each_step_again(browser, client):
    with watched_page(browser, f"{client.base_url}?beside=&layer=1&head=0") as page:
        steps = [seen(page)]
        for change in ("head", "1"), ("method", "closure"), ("recipe", "greedy"), ("run", "1"):
            choose(page, *change)
            steps.append(seen(page))
        for step in reversed(steps[:-1]):
            page.go_back()
            assert seen(page) == step
        for step in steps[1:3]:
            page.go_forward()
            assert seen(page) == step
        page.reload()
        assert seen(page) == steps[2]


def test_play_is_one_step_and_stops_at_any_other_action(browser, unlike):
    link = "?model=1&beside=&method=closure&view=layers&layer=2&text=a b c"
    with watched_page(browser, f"{unlike.base_url}{link}") as page:
        settle(page)
        page.clock.install(time=0)
        page.clock.pause_at(60)
        play, panel = page.locator("#play"), page.locator("#first")
        length = page.evaluate("history.length")
        play.click()
        for layer in range(3):
            expect(panel).to_contain_text(f"layer {layer}")
            page.clock.run_for(1000)
        expect(play).to_have_text("Play")
        assert page.evaluate("history.length") == length + 1

        for action in (
            lambda: page.locator("#text").press("x"),
            lambda: page.locator("#first h2").click(),
            lambda: choose(page, "unit", "pieces"),
            page.go_back,
        ):
            choose(page, "layer", "2")
            play.click()
            expect(panel).to_contain_text("layer 0")
            action()
            page.clock.run_for(3000)
            expect(play).to_have_text("Play")
            assert page.input_value("[name=layer]") != "1"


def test_a_drag_is_one_step(browser, unlike):
    link = "?model=1&beside=&method=closure&view=heads&layer=0&head=0&text=a b c"
    with watched_page(browser, f"{unlike.base_url}{link}") as page:
        box = page.locator("[name=head]").bounding_box()
        page.mouse.move(box["x"] + 5, box["y"] + box["height"] / 2)
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"], box["y"] + box["height"] / 2, steps=8)
        page.mouse.up()
        expect(page.locator("#first")).to_contain_text("head 0.3")
        page.go_back()
        expect(page.locator("#first")).to_contain_text("head 0.0")


def test_leaving_a_recipe_restores_the_controls_and_a_typed_sentence_stays(browser, client):
    link = "?beside=&text=Old dogs sleep&method=closure&view=rollout&layer=0"
    with watched_page(browser, f"{client.base_url}{link}") as page:
        before = seen(page)
        choose(page, "recipe", "greedy")
        assert reading(page)[2] == "heads"
        page.reload()
        choose(page, "recipe", "")
        assert seen(page) == before

        choose(page, "run", "1")
        expect(page.locator("#first")).to_contain_text("the recipe “greedy”")
        expect(page.locator("#first .tree .words text")).to_have_text(["Old", "dogs", "sleep"])
        page.locator("#text").fill("Not yet shown")
        choose(page, "run", "0")
        assert page.input_value("#text") == "Not yet shown"


def test_a_chosen_sentence_comes_into_view_with_its_listed_score_and_label(browser, client):
    with watched_page(browser, str(client.base_url)) as page:
        page.set_viewport_size({"width": 390, "height": 700})
        choose(page, "order", "worst")
        choose(page, "recipe", "greedy")
        page.locator("[name=score]").select_option(label="NP recall")
        line = page.locator(".sentence").nth(1)
        line.click()
        tree = page.locator("#first svg.tree")
        expect(tree).to_have_attribute("aria-label", f"Tree of: {line.get_attribute('title')}")
        expect(tree).to_be_in_viewport()
        score = line.locator("b").inner_text()
        expect(page.locator("#first .tree h3")).to_contain_text(f"(sentence F1: {score})")
        assert tree.locator(".halo").count() > 1  # more than the key has
        with page.expect_download() as download:
            page.locator("#first").get_by_label("Download the tree").click()
        assert re.search("bert.*greedy.*sentence.*tree.svg", download.value.suggested_filename)
        assert "model-labelled" in download.value.path().read_text(encoding="utf-8")


def test_a_long_tree_is_fitted_or_enlarged_and_keeps_its_scroll(browser, unlike):
    with watched_page(browser, f"{unlike.base_url}?method=closure&layer=0&text={LONG}") as page:
        settle(page)
        frame = page.locator(FRAME)

        def hidden_width():
            return frame.evaluate("frame => frame.scrollWidth - frame.clientWidth")

        normal = hidden_width()
        frame.evaluate("frame => frame.scrollTo(300, 0)")
        choose(page, "layer", "1")
        assert frame.evaluate("frame => frame.scrollLeft") == 300
        choose(page, "size", "large")
        assert hidden_width() > 2 * normal
        choose(page, "size", "fit")
        assert hidden_width() == 0

        choose(page, "size", "normal")
        page.locator("#text").fill("ذهب " + "الولد الصغير إلى المدرسة " * 6)
        page.keyboard.press("Enter")
        words = page.locator("#first .tree .words text")
        expect(words.first).to_have_text("ذهب")
        expect(words.first).to_be_in_viewport()
        expect(words.last).not_to_be_in_viewport()
        frame.evaluate("frame => frame.scrollTo(-200, 0)")
        choose(page, "layer", "0")
        assert frame.evaluate("frame => frame.scrollLeft") == -200


@pytest.mark.usefixtures("no_report")
def test_a_folder_of_runs_opens_on_a_labelled_tree_and_a_click_opens_a_run(
    browser, explore, tiny, parser, tmp_path, monkeypatch
):
    def shipped(_source, kind, is_parser):
        return parser._data if (kind, is_parser) == ("constituency", True) else None

    def visit(address):
        with watched_page(browser, address) as page:
            panel, runs = page.locator("#first"), page.locator("#runs button")
            expect(panel).to_contain_text(re.compile("shipped parser.*NP.*Confidence", re.DOTALL))
            expect(runs).to_have_text(["<b>mine", "other"])
            expect(page.locator("aside")).to_be_hidden()

            runs.last.click()
            expect(panel).to_contain_text(re.compile("Read by split.*against gold", re.DOTALL))
            expect(page.locator("#map [aria-pressed=true]")).to_have_class(re.compile("best"))
            expect(page.locator("#second")).to_contain_text("Read by split")
            expect(runs.last).to_be_hidden()

            page.go_back()
            page.locator("#text").fill("Old dogs sleep")
            page.locator("#text").press("Enter")
            page.reload()
            runs.first.click()
            expect(panel).to_contain_text("Read by closure")
            expect(panel.locator(".tree .words text")).to_have_text(["Old", "dogs", "sleep"])

            page.goto(f"{address}?layer=1&head=1")  # a link means the first run, if it names none
            expect(panel).to_contain_text(re.compile("closure from head 1.1.*gold", re.DOTALL))

    sl.scan(tiny, method="closure", limit=3, out=tmp_path / "<b>mine")
    sl.scan(tiny, method="split", limit=3, out=tmp_path / "other")
    monkeypatch.setattr("syntaxlens.server.offers.shipped_recipe", shipped)
    assert explore(tiny.name, tmp_path, "--beside", tiny.name, visit=visit).status == 0


def test_the_list_has_the_drawn_trees_scores_and_says_whose_order_it_has(browser, client):
    def first_score():
        """The list's, which the panel must have too."""
        page.locator(".sentence").first.click()
        settle(page)
        score = page.locator(".sentence b").first.inner_text()
        expect(page.locator("#first .tree h3")).to_contain_text(f"(sentence F1: {score})")
        return score

    with watched_page(browser, f"{client.base_url}?beside=") as page:
        choose(page, "order", "worst")
        worst = first_score()
        expect(page.locator("#sentences .caveat")).to_have_count(0)
        choose(page, "recipe", "greedy")
        assert first_score() != worst
        expect(page.locator("[name=order] :checked")).to_have_text("the run's worst first")
        expect(page.locator("#sentences .caveat")).to_contain_text("not by those shown here")
        page.get_by_role("button", name="Draw the run's trees").click()
        settle(page)
        assert first_score() == worst


def test_warnings_come_and_go_with_their_cause(browser, client):
    with watched_page(browser, f"{client.base_url}?beside=&run=1&text=ᚠᚢ ᚦᚨ ᚱᚲ sleep") as page:
        warnings = page.locator("#first .caveat")
        expect(warnings).to_contain_text(["does not know 3 of the 4 words"])
        expect(page.locator("#map .caveat")).to_contain_text(["Only 5 sentences were scored"])
        page.locator("#text").fill("Old dogs sleep")
        page.keyboard.press("Enter")
        expect(warnings).to_have_count(0)


def test_a_slow_answer_does_not_replace_a_later_one(browser, unlike):
    link = "?model=1&beside=&method=closure&view=heads&layer=0&head=0&text=a b c"
    with watched_page(browser, f"{unlike.base_url}{link}") as page:
        settle(page)
        with held_back(page, "**/api/panel?*"):
            for head in "123":
                page.locator("[name=head]").fill(head)
            expect(page.locator("#first")).to_have_attribute("aria-busy", "true")
        settle(page)
        assert "closure from head 0.3" in page.inner_text("#first")
