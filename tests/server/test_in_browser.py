from xml.etree import ElementTree

from browsing import downloaded, watched_page
from playwright.sync_api import expect

WORDS = "#first .tree .words text"


def type_sentence(page, text):
    expect(page.locator("#first")).to_have_attribute("aria-busy", "false")
    page.get_by_label("Sentence", exact=True).fill(text)
    page.keyboard.press("Enter")


def test_type_switch_download_and_bookmark(browser, client):
    with watched_page(browser, str(client.base_url)) as page:
        type_sentence(page, "Old dogs sleep well.")
        expect(page.locator(WORDS)).to_have_text(["Old", "dogs", "sleep", "well", "."])
        page.get_by_label("Same controls for both").check()
        page.locator("[name=method]").select_option("arcs")
        page.locator("[name=layer]").fill("1")
        page.locator("[name=head]").fill("0")
        page.locator("[name=head]").press("ArrowRight")
        for side in "#first", "#second":
            expect(page.locator(side)).to_contain_text("Read by arcs from head 1.1")
        assert page.inner_html("#first svg.attention") != page.inner_html("#second svg.attention")

        for name in "tree", "attention":
            button = page.locator("#first").get_by_label(f"Download the {name}")
            svg = ElementTree.fromstring(downloaded(page, button))
            assert svg.find("{*}svg").get("class") == name
            assert "dogs" in [text.text for text in svg.findall(".//{*}text")]
        assert "model-labelled" in downloaded(page, page.get_by_label("Download the map"))

        shown = page.inner_html("#first")
        page.reload()
        expect(page.locator("#first")).to_contain_text("head 1.1")
        assert page.inner_html("#first") == shown

        page.locator("[name=recipe]").select_option("greedy")
        expect(page.locator("#first")).to_contain_text("gold data used: head choice")
        expect(page.locator("#second")).to_contain_text("this is no control")


def test_a_span_lights_up_its_block_of_pieces(browser, client):
    with watched_page(
        browser, f"{client.base_url}?text=Otters frolic&unit=pieces&method=split"
    ) as page:
        block = page.locator("#first .block")

        def place():
            return [block.get_attribute(name) for name in ("x", "y", "width", "height")]

        page.locator("#first .tree g[data-tokens='0-1']").hover()
        assert place() == ["1", "1", "4", "4"]  # [CLS] otter ##s fr ##olic [SEP]
        page.locator(WORDS).last.hover()
        assert place() == ["3", "3", "2", "2"]
        page.locator("h1").hover()
        expect(block).to_have_count(0)
        page.locator("#first .tree .scroll").press("ArrowDown")
        assert place() == ["1", "1", "4", "4"]


def test_the_head_map_chooses_the_head_and_the_treebank_is_browsed(browser, client):
    with watched_page(browser, f"{client.base_url}?text=Cats sleep&method=arcs") as page:
        page.locator("#map [value='0.0']").click()
        page.keyboard.press("ArrowUp")
        expect(page.locator("#first")).to_contain_text("distance with bias 0.2 from head 1.0")
        page.locator("[name=order]").select_option("worst")
        page.get_by_label("Later sentences").click()
        expect(page.locator("#sentences")).to_contain_text("Head 1.0: Sentence F1, sentences 11 to")
        line = page.locator(".sentence").first
        line.click()
        expect(page.locator("#first")).to_contain_text("against gold")
        described = page.locator("#first svg.tree").get_attribute("aria-label")
        assert described == f"Tree of: {line.get_attribute('title')}"

        page.locator("[name=layer]").fill("0")
        page.locator("#play").click()
        expect(page.locator("#map [aria-pressed=true]")).to_have_attribute("value", "1.0")
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_markup_stays_text_and_an_error_passes(browser, client):
    words = ["</script><script>alert(1)</script>", "<img/src=x/onerror=alert(1)>"]
    with watched_page(browser, f"{client.base_url}?beside=&tokenized=true", refusals=1) as page:
        type_sentence(page, "word " * 600)
        expect(page.get_by_role("alert")).to_contain_text("shorten it")
        type_sentence(page, " ".join(words))
        expect(page.locator(WORDS)).to_have_text(words)
        expect(page.locator("[name=run] option").first).to_have_text("</script><b>run")
        assert page.locator("body script, body img").count() == 0
