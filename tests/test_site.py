"""Read the built site in headless Chromium, served on this machine as Pages would serve it."""

import re
from functools import cache
from urllib.parse import quote, unquote, urlsplit

import matplotlib.pyplot as plt
import nbformat
import pytest
from built_site import BOOK, DESKTOP, SITE, address, for_each, page_called, parsed, visit
from playwright.sync_api import expect

from tnshap_edu import plots
from tnshap_edu.course.notebooks import notebook

pytestmark = pytest.mark.site
pytest_plugins = ["browser"]

OPEN_EVERYTHING = """() => {
  document.querySelectorAll("details").forEach(details => details.open = true);
  document.querySelectorAll(".toggle-hidden").forEach(box => box.classList.remove("toggle-hidden"));
}"""
# Whatever reaches past the screen, unless it sits in a box that scrolls. An SVG clips its marks.
SPILLS = """() => {
  const width = document.documentElement.clientWidth, article = document.querySelector("article");
  const scrolls = e => e !== article
    && (/auto|scroll/.test(getComputedStyle(e).overflowX) || scrolls(e.parentElement));
  const spills = [...article.querySelectorAll(":not(mjx-container *, svg *)")]
    .filter(e => e.getBoundingClientRect().right > width + 1 && !scrolls(e.parentElement))
    .map(e => `${e.tagName}: ${e.textContent.slice(0, 60)}`);
  return document.documentElement.scrollWidth > width ? ["the page", ...spills] : spills;
}"""
# Once the site has fitted its boxes: each that is still cut or wrapped, by its widest line.
TOO_WIDE = """async (selector) => {
  await document.fonts.ready;
  for (let frame = 0; frame < 4; frame++) await new Promise(requestAnimationFrame);
  const widest = text => text.split("\\n").reduce((a, b) => b.length > a.length ? b : a);
  const tex = box => MathJax.startup.document.getMathItemsWithin(box.parentElement)[0].math;
  return [...document.querySelectorAll(selector)]
    .filter(box => box.matches(".too-wide") || box.scrollWidth > box.clientWidth + 1)
    .map(box => box.matches("pre") ? widest(box.textContent) : tex(box).trim());
}"""
# Each new width of the article, and how many boxes do not fit as that frame is painted.
WATCH_FRAMES = """(selector) => {
  const article = document.querySelector("article"), boxes = document.querySelectorAll(selector);
  const isCut = box => box.matches(".too-wide") || box.scrollWidth > box.clientWidth + 1;
  const ruler = article.appendChild(document.createElement("div")), before = article.clientWidth;
  window.seen = [];
  new ResizeObserver(() => article.clientWidth !== before
    && seen.push([article.clientWidth, [...boxes].filter(isCut).length])).observe(ruler);
}"""
EQUATIONS, CODE = "article div.math > mjx-container", "article .highlight pre:not(.cell_output *)"
CUT_RESULTS = """() => [...document.querySelectorAll("article .cell_output pre")]
  .filter(box => box.scrollWidth > box.clientWidth + 1).map(box => box.textContent)"""
# Glyphs that rise above an ancestor that would cut them off.
CLIPPED = """() => [...document.querySelectorAll("article mjx-c")].filter(glyph => {
  const top = glyph.getBoundingClientRect().top;
  for (let box = glyph.closest("mjx-container"); !box.matches("article"); box = box.parentElement)
    if (getComputedStyle(box).overflowY !== "visible")
      return top && top < box.getBoundingClientRect().top + 1;
}).map(glyph => glyph.closest("mjx-container").textContent)"""
# MathJax marks bad syntax with merror, and shows an unknown command as red text.
BAD_MATHS = """() => [...document.querySelectorAll("article .math")]
  .filter(e => !e.querySelector("mjx-container")
    || e.querySelector("mjx-merror, mjx-mtext[style*='red']"))
  .map(e => e.textContent)"""


@cache
def anchors(file):
    return {element["id"] for element in parsed(file).find_all(id=True)}


@for_each(BOOK.pages)
def test_page_loads_with_its_equations_and_images_and_fits_the_screen(tab, source):
    visit(tab, source)
    tab.evaluate(OPEN_EVERYTHING)
    assert tab.evaluate(BAD_MATHS) == []
    assert tab.evaluate("[...document.images].filter(i => !i.naturalWidth).map(i => i.alt)") == []
    assert tab.evaluate(SPILLS) == []
    assert tab.evaluate(CLIPPED) == []

    faults = [f"equation cut at 390 px: {tex}" for tex in tab.evaluate(TOO_WIDE, EQUATIONS)]
    faults += [f"result cut at 390 px: {text}" for text in tab.evaluate(CUT_RESULTS)]
    tab.set_viewport_size(DESKTOP)
    faults += [f"code too long for 1280 px: {line}" for line in tab.evaluate(TOO_WIDE, CODE)]
    assert not faults, "\n".join(f"{source.path.name}: {fault}" for fault in faults)


def test_code_fits_in_the_very_frame_in_which_the_screen_changes(tab):
    visit(tab, page_called("absent"))
    tab.evaluate(OPEN_EVERYTHING)
    assert tab.evaluate(TOO_WIDE, CODE), "a phone is too narrow for some of this code"
    tab.evaluate(WATCH_FRAMES, CODE)
    tab.set_viewport_size(DESKTOP)
    assert tab.evaluate(TOO_WIDE, CODE) == []
    width = tab.evaluate("document.querySelector('article').clientWidth")
    assert width < DESKTOP["width"] and tab.evaluate("window.seen") == [[width, 0]]


def test_what_is_too_wide_would_be_noticed_and_gets_a_cue(tab):
    def widen(route):
        page = route.fetch().text()
        page = page.replace('<div class="highlight"><pre>', f'<div class="highlight"><pre>{line}\n')
        route.fulfill(body=page.replace(r"\[", rf"\[{terms}", 1), content_type="text/html")

    line, terms = "long = " + "1 + " * 40, "x + " * 30
    tab.route("**/quadrature.html", widen)
    visit(tab, page_called("quadrature"))
    assert tab.evaluate(TOO_WIDE, EQUATIONS)[0].startswith(terms)
    assert tab.evaluate(CUT_RESULTS) == []
    cut = tab.locator("mjx-container.too-wide").first
    expect(cut).to_have_css("background-image", re.compile("gradient"))
    tab.set_viewport_size(DESKTOP)
    assert line in tab.evaluate(TOO_WIDE, CODE)
    assert tab.locator(CODE).first.evaluate("box => box.scrollWidth <= box.clientWidth")


@pytest.mark.parametrize("tex", [r"\nosuchcommand", r"x^1^2"])
def test_a_broken_equation_would_be_noticed(tab, tex):
    visit(tab, page_called("tour"))
    tab.locator("article .math").first.evaluate(
        "(e, tex) => { e.textContent = tex; return MathJax.typesetPromise([e]); }", rf"\({tex}\)"
    )
    assert len(tab.evaluate(BAD_MATHS)) == 1


@for_each(BOOK.pages)
def test_internal_links_lead_somewhere(source):
    file = SITE / address(source)
    for link in parsed(file).select("a[href]"):
        url = urlsplit(link["href"])
        if not url.scheme:
            target = (file.parent / unquote(url.path)).resolve() if url.path else file
            assert target.is_file(), link["href"]
            assert not url.fragment or unquote(url.fragment) in anchors(target), link["href"]


@for_each(BOOK.pages)
def test_page_is_light_and_its_figures_are_described(source):
    file = SITE / address(source)
    article = parsed(file).article
    weight = file.stat().st_size
    for image in article.select("img"):
        assert " " in image.get("alt", ""), "Sphinx uses the file's name when alt is missing"
        figure = image.find_parent("figure")
        assert figure and figure.select_one("figcaption .caption-text"), image["alt"]
        if not image["src"].startswith("data:"):
            weight += (file.parent / image["src"]).stat().st_size
    assert weight < 2_000_000
    assert not article.select(".stderr, .traceback")


@for_each(BOOK.chapters)
def test_chapter_offers_its_clean_notebook(source):
    file = SITE / address(source)
    link = parsed(file).select_one(".notebook-download a[download]")
    assert nbformat.read(file.parent / link["href"], 4) == notebook(BOOK, source)


@for_each(BOOK.chapters)
def test_notebook_numbers_things_as_the_site_does(source):
    article = parsed(SITE / address(source)).article
    for label, target in BOOK.targets.items():
        number = re.fullmatch(r"(?:[A-Z][a-z]+ )?(\d+\.\d+)", target.text)
        if target.page == source and number:
            element = article.find(id=[label, f"equation-{label}"])
            assert number[1] in element.select_one(".caption-number, .eqno").text, label


def test_the_site_opens_at_its_first_page(tab):
    assert 'rel="icon"' in (SITE / "index.html").read_text("utf-8")  # or a browser asks for one
    tab.goto("index.html")
    tab.wait_for_url(address(BOOK.pages[0]))


def search(tab, query):
    tab.goto(f"search.html?q={quote(query)}")
    expect(tab.locator("#search-results .search-summary")).to_contain_text("found")
    return tab.locator("#search-results li")


@pytest.mark.parametrize(
    ("query", "page"),
    [
        ("Owen", "foundations/extension"),
        ("bond dimension", "foundations/networks"),
        ("MPS", "foundations/networks"),
        ("Mobius", "foundations/interactions"),
        ("Möbius", "foundations/interactions"),
    ],
)
def test_search_puts_chapters_next_and_leads_to_the_prose_that_it_quotes(tab, query, page):
    results = search(tab, query).filter(has_not_text="Glossary: ")
    found = [link.get_attribute("href") for link in results.locator("> a").all()]
    assert "reference/" not in found[0] and any(page in link for link in found[:5]), found
    result = results.filter(has=tab.locator(f"a[href*='{page}']")).first
    expect(result.locator(".context")).to_be_visible()
    for excerpt in tab.locator("#search-results .context").all_inner_texts():
        assert not re.search(r"\\[a-z(]|\bimport \w+ as\b|from tnshap_edu", excerpt), excerpt
    section = urlsplit(result.locator("> a").get_attribute("href")).fragment
    text = parsed(SITE / "book" / f"{page}.html").find(id=section).text
    assert all(word in text for word in re.findall(r"\w+", result.locator(".context").inner_text()))


@pytest.mark.parametrize(
    ("query", "entry"),
    [
        ("Explanation", "tnshap_edu.explanation.Explanation"),
        ("tabular.explain", "tnshap_edu.tabular.explain"),
        ("tnshap_edu.explain()", "tnshap_edu.api.explain"),
        ("Shapley values", "term-Shapley-value"),
        ("matrix product state", "term-Matrix-product-state-MPS"),
        ("gauss-legendre rule", "term-GaussLegendre-rule"),
        ("Game", "tnshap_edu.games.Game"),
        ("game", "term-Game"),
    ],
)
def test_search_gives_an_exact_entry_first_and_lands_on_it(tab, query, entry):
    search(tab, query).first.locator("> a").click()
    tab.wait_for_load_state()
    expect(tab.locator(":target")).to_have_id(entry)
    expect(tab.locator(":target")).to_be_in_viewport()
    expect(tab.locator("article .highlighted").first).to_be_attached()


def test_every_name_and_term_is_its_own_first_result(tab):
    names = parsed(SITE / address(page_called("api"))).select("dt.sig[id]")
    terms = parsed(SITE / address(page_called("glossary"))).select("dt[id]")
    wanted = {entry["id"].removeprefix("tnshap_edu."): entry["id"] for entry in names}
    wanted |= {entry.text.rstrip("#").lower(): entry["id"] for entry in terms}
    assert names and terms
    search(tab, "Owen")
    first = "q => Search._performSearch(...Search._parseQuery(q)).at(-1)[2].slice(1)"
    assert tab.evaluate(f"queries => queries.map({first})", list(wanted)) == list(wanted.values())


def test_every_parameter_in_the_api_has_a_meaning():
    bare = []
    for entry in parsed(SITE / address(page_called("api"))).select("dl.py"):
        for field in entry.select(":scope > dd > dl.field-list > dt"):
            items = field.find_next_sibling("dd")
            if field.text.startswith("Parameters"):
                lines = [item.text for item in items.select(":scope > ul > li") or [items]]
                name = entry.dt.get("id")
                bare += [f"{name}: {x.strip()}" for x in lines if not re.search(r"–\s*\S", x)]
    assert not bare, "\n".join(["These have a type and no meaning:", *bare])


def test_menu_works_on_a_phone(tab):
    first, second = BOOK.chapters[:2]
    visit(tab, first)
    link = tab.locator(f".bd-links a[href$='{second.name}.html']")
    expect(link).not_to_be_in_viewport()
    tab.locator(".primary-toggle:visible").tap()
    link.tap()
    expect(tab.locator("article h1")).to_contain_text(second.title)
    tab.wait_for_load_state()


def test_contents_close_on_a_phone_when_a_section_is_chosen(tab):
    visit(tab, page_called("quadrature"))
    tab.locator(".secondary-toggle:visible").tap()
    link = tab.locator("dialog[open] a[href^='#']").nth(2)
    heading = tab.locator(f"{link.get_attribute('href')} > :is(h2, h3)")
    link.tap()
    expect(tab.locator("dialog[open]")).to_have_count(0)
    expect(heading).to_be_in_viewport()


@pytest.mark.parametrize("part", ["a", ".toggle-button"])
def test_each_solution_opens_from_any_part_of_its_own_title(tab, part):
    visit(tab, page_called("quadrature"))
    solutions = tab.locator("div.solution")
    closed = tab.locator("div.solution.toggle-hidden")
    count = solutions.count()
    for k, solution in enumerate(solutions.all()):
        expect(closed).to_have_count(count - k)
        height = solution.bounding_box()["height"]
        solution.locator(f":scope > .admonition-title {part}").first.tap()
        expect(solution).not_to_have_class(re.compile("toggle-hidden"))
        expect(solution.locator(":scope > section")).to_be_visible()
        assert solution.bounding_box()["height"] > height and "#" not in tab.url
    expect(closed).to_have_count(0)
    expect(solutions.filter(has_text="Correct on all").first).to_be_visible()


@for_each(BOOK.pages[:2])
def test_a_tap_enlarges_a_figure(tab, source):
    visit(tab, source)
    for figure in tab.locator("article figure img:visible").all():
        small = figure.bounding_box()["width"]
        figure.tap()
        large = tab.locator("dialog.enlarged img")
        expect(large).to_have_attribute("alt", figure.get_attribute("alt"))
        assert large.bounding_box()["width"] > 2 * small
        tab.locator("dialog.enlarged button").tap()
        expect(large).to_have_count(0)


def test_a_marking_guide_fits_a_phone_and_cells_have_room(tab):
    visit(tab, page_called("project_graphs"))
    guide = tab.locator("#marking-guide table")
    assert guide.evaluate("t => t.parentElement.scrollWidth <= t.parentElement.clientWidth")
    visit(tab, page_called("absent"))
    for table in tab.locator("article table").all():
        padding = table.locator("td").first.evaluate("cell => getComputedStyle(cell).paddingLeft")
        assert float(padding.removesuffix("px")) >= 4


def test_controls_change_their_own_stack_of_frames(tab):
    def draw(value):
        return plt.figure(figsize=(1, 1)).text(0, 0, str(value))

    stacks = plots.slider(draw, [1, 2, 3], "k", alt=""), plots.switches(draw, ["a", "b"], alt="")
    tab.set_content("".join(stack.html for stack in stacks))
    for figure in tab.locator(".moving-figure").all():
        frame = figure.locator("[data-setting]:visible")
        pictures = set()
        for slider in figure.locator("[type=range]").all():
            for key, k in [("Home", 0), ("ArrowRight", 1), ("End", -1)]:
                slider.press(key)
                expect(figure.locator("img").nth(k)).to_be_visible()
                expect(figure.locator("output")).to_have_text(frame.get_attribute("data-setting"))
                pictures.add(frame.inner_html())
        switches = figure.locator("label:has([type=checkbox])").all()
        for k, switch in enumerate(switches):
            switch.tap()
            left = ", ".join(other.inner_text().strip() for other in switches[k + 1 :])
            expect(frame).to_have_attribute("data-setting", left or "none")
            pictures.add(frame.inner_html())
        assert len(pictures) > 1


def test_figures_keep_their_colours_and_their_white_ground_in_the_dark(tab):
    tab.set_viewport_size(DESKTOP)
    tab.emulate_media(color_scheme="dark")
    visit(tab, page_called("tour"))
    expect(tab.locator("html")).to_have_attribute("data-theme", "dark")
    images = tab.locator("article img:visible").all()
    assert images
    for image in images:
        expect(image).to_have_css("filter", "none")
        expect(image).to_have_css("background-color", "rgb(255, 255, 255)")
    assert tab.evaluate(SPILLS) == []
    images[0].click()
    expect(tab.locator("dialog.enlarged img")).to_have_css("filter", "none")
