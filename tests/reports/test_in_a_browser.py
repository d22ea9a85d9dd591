"""The pages as headless Chromium shows and prints them."""

import shutil

import pytest
from pages import AWKWARD, awkward_network, awkward_table
from playwright.sync_api import sync_playwright

from priorly.reasoning import CPT, BayesNet
from priorly.reports import evaluation_report, network_report

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
A4_TEXT_WIDTH = 680
# The body's elements that reach past the window. On a screen, some may scroll in their own box.
OVERHANGING = """scrolls => [...document.querySelectorAll('body *')]
    .filter(x => x.getBoundingClientRect().right > innerWidth + 1)
    .filter(x => !(scrolls && x.parentElement.closest('.scroll')))
    .map(x => x.outerHTML.slice(0, 80))"""


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture(scope="module", params=["evaluation", "network"])
def address(request, browser, tmp_path_factory):
    path = tmp_path_factory.mktemp("pages") / "report.html"
    if request.param == "evaluation":
        evaluation_report(awkward_table(), AWKWARD[1], models=["id3", "bayes-net"], cv=5, path=path)
    else:
        network_report(awkward_network(), {AWKWARD[1]: "値段"}, AWKWARD[0], path=path)
    return path.as_uri()


@pytest.fixture
def page(browser):
    with browser.new_context(offline=True, viewport={"width": 390, "height": 800}) as context:
        yield context.new_page()


def test_it_needs_nothing_else_and_runs_nothing(page, address):
    requests, problems = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.goto(address)
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert (problems, page.locator("script").count()) == ([], 0)
    widths = page.eval_on_selector_all("img", "all => all.map(x => x.naturalWidth)")
    assert len(widths) >= 3
    assert min(widths) > 100
    assert all(label in page.inner_text("body") for label in AWKWARD)


def test_it_fits_a_phone(page, address):
    page.goto(address)
    assert page.locator(".finding").bounding_box()["y"] < 150
    page.eval_on_selector_all("details", "all => all.forEach(x => x.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.evaluate(OVERHANGING, True) == []
    assert page.eval_on_selector_all("img", "all => all.every(x => x.width <= 390)")
    for box in page.get_by_label("Enlarge").all():
        box.check()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    scales = page.eval_on_selector_all("img", "all => all.map(x => x.width / x.naturalWidth)")
    assert min(scales) > 0.59


def test_a_wide_network_fits_a_phone_until_it_is_enlarged(page, tmp_path):
    copy, names = [[0.9, 0.1], [0.2, 0.8]], [f"variable {i}" for i in range(16)]
    tables = [
        CPT(name, ["n", "y"], copy, parents=[names[i // 2]]) for i, name in enumerate(names[1:])
    ]
    network_report(
        BayesNet([CPT(names[0], ["n", "y"], copy[0]), *tables]), path=tmp_path / "wide.html"
    )
    page.goto((tmp_path / "wide.html").as_uri())
    figure = page.get_by_alt_text("The network")
    assert figure.bounding_box()["width"] < 390
    page.get_by_label("Enlarge").check()
    assert figure.bounding_box()["width"] > 390


def test_it_prints_whole(page, address):
    page.set_viewport_size({"width": A4_TEXT_WIDTH, "height": 1000})
    page.goto(address)
    folded = "all => all.map(x => x.checkVisibility())"
    assert not any(page.eval_on_selector_all("details table", folded))
    page.emulate_media(media="print")
    assert set(page.eval_on_selector_all("details table", folded)) == {True}
    assert page.evaluate(OVERHANGING, False) == []
    assert 2 <= page.pdf(format="A4").count(b"/Type /Page\n") <= 12
