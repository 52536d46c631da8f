"""Makes the README's pictures from the real demo and the configured model: `python -m scripts.record`.

The recording keeps one frame for each thing that happens, so it does not show how long the model takes.
"""

import io
import os
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, expect, sync_playwright

from e2e.controls import button
from e2e.demo_pages import card, visit
from tests.hubs import HubProcess

IMAGES = Path(__file__).parents[1] / "docs" / "images"
SIZE = (1200, 700)
PATIENCE_MS = 900_000


def record(page: Page) -> list[tuple[Image.Image, int]]:
    frames: list[tuple[Image.Image, int]] = []

    def shoot(milliseconds: int, settle: int = 600) -> None:
        page.wait_for_timeout(settle)
        frames.append((Image.open(io.BytesIO(page.screenshot(scale="css"))).convert("RGB"), milliseconds))

    def ask(text: str) -> None:
        words = text.split()
        for count in range(1, len(words) + 1):
            page.get_by_role("textbox", name="Message").fill(" ".join(words[:count]))
            shoot(160, settle=0)
        button(page, "Send").click()
        shoot(600)
        expect(button(card(page), "Approve")).to_be_visible()
        shoot(2400, settle=1500)

    def approve() -> None:
        button(card(page), "Approve").click()
        expect(button(page, "Stop")).to_have_count(0)
        expect(button(page, "Undo").last).to_be_visible()
        shoot(2000)

    shoot(1000, settle=2000)
    ask("Draw a 50 km circle around Paris")
    page.screenshot(path=IMAGES / "map.png")
    approve()
    ask("Put a marker on Rouen")
    approve()
    button(page, "Undo").last.click()
    shoot(2400, settle=1000)
    return frames


if __name__ == "__main__":
    expect.set_options(timeout=PATIENCE_MS)
    with (
        tempfile.TemporaryDirectory() as folder,
        HubProcess(Path(folder) / "data", ["demo", "--no-open"], {}) as hub,
        sync_playwright() as playwright,
        playwright.chromium.launch(
            executable_path=os.environ.get("TABWIRE_CHROMIUM") or shutil.which("chromium")
        ) as browser,
    ):
        context = browser.new_context(viewport={"width": SIZE[0], "height": SIZE[1]}, device_scale_factor=1.5)
        pictures, durations = zip(*record(visit(context, f"{hub.demo_url}/map/")), strict=True)
        pictures[0].save(IMAGES / "demo.gif", save_all=True, append_images=pictures[1:], duration=durations, loop=0)
