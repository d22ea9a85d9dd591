"""Makes the README's picture from parts of report.html. It needs Chromium on the PATH."""

import io
import shutil
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

DOCS = Path(__file__).resolve().parent
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
WIDTH, HEIGHT = 520, 555
PARTS = {
    "Wine": "Leaderboard",
    "Email reading": "A short tree",
    "Exam marks": "What moved the answer",
}


def photograph(page: Page, section: str, heading: str) -> Image.Image:
    """From a heading to the end of the next figure."""
    part = page.locator("section", has=page.get_by_role("heading", name=section, exact=True))
    start = part.get_by_role("heading", name=heading, exact=True)
    figures = start.locator("xpath=following::*[self::img or name()='svg']")
    figure = figures.filter(visible=True).first.bounding_box()
    top = start.bounding_box()["y"] - 10
    clip = {"x": 0, "y": top, "width": WIDTH, "height": figure["y"] + figure["height"] - top}
    return Image.open(io.BytesIO(page.screenshot(clip=clip, full_page=True)))


with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
    page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
    page.goto((DOCS.parent / "report.html").as_uri())
    picture = Image.new("RGB", (len(PARTS) * WIDTH, HEIGHT), "white")
    for place, (section, heading) in enumerate(PARTS.items()):
        picture.paste(photograph(page, section, heading), (place * WIDTH, 0))
    picture.quantize(128).save(DOCS / "report.png", optimize=True)
