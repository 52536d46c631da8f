"""Attaching a table, a text and a photo in the chat."""

import io
import random
from contextlib import nullcontext

from PIL import Image

from bench.wide.rig import REPLY, order, say, shown


def _photo(megapixels):
    """Smooth noise, which takes about as many bytes as a camera's picture."""
    width = int((megapixels * 1e6 * 4 / 3) ** 0.5)
    small = width // 6, width // 8
    image = Image.frombytes("RGB", small, random.Random(1).randbytes(small[0] * small[1] * 3))
    image.resize((width, width * 3 // 4)).save(out := io.BytesIO(), "JPEG")
    return out.getvalue()


async def attachments(rig, size):
    await rig.start("--no-open", command="demo")
    page = await rig.page()
    await page.goto(f"http://127.0.0.1:{rig.port + 1}/map/")
    rows = (b"%d,City %d,2024-03-25,%d.5\n" % (n, n % 900, n) for n in range(size))
    files = {
        None: ("first.csv", b"a,b\n1,2\n"),  # Starts a worker process.
        "Attach a CSV of {} rows": ("rows.csv", b"id,city,day,sum\n" + b"".join(rows)),
        "Attach a text of {} lines of 100 bytes": ("log.txt", (b"word " * 19 + b"end.\n") * size),
        "Attach a photo of 4 megapixels": ("photo.jpg", _photo(size / 5_000)),
    }
    for count, (what, (name, data)) in enumerate(files.items(), 1):
        (path := rig.stage.scratch() / name).write_bytes(data)
        with rig.timed(what) if what else nullcontext():
            await page.locator("tabwire-chat input[type=file]").set_input_files(path)
            await shown(page, f".attachment:nth-child({count})[data-status=ready]", name)
    with rig.timed("Send those three, until the reply"):
        await say(page, order("talk"))
        await shown(page, REPLY, "")
