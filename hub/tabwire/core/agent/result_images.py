"""Scales down the images in a tool's result, once, before the result joins the history.

Claude takes a large image at first, but refuses every request once it is among more than 20.
"""

import base64
import io
from functools import partial

from tabwire.errors import TabwireError
from tabwire.models.interface import ImagePart, ToolResult
from tabwire.person import Person
from tabwire.workers.pool import Workers
from tabwire.workers.processes import Job


async def scale_down(result: ToolResult, pixels: int, workers: Workers, person: Person) -> None:
    for image in (result["image"], *result.get("more_images", ())):
        image.update(await _scaled(image, pixels, workers, person))


async def _scaled(image: ImagePart, pixels: int, workers: Workers, person: Person) -> ImagePart:
    """One that cannot be read is left for the provider to judge."""
    from PIL import Image

    from tabwire.files import images

    data = base64.b64decode(image["data"])
    try:
        if (
            max(Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "WEBP", "GIF")).size) <= pixels
        ):  # This reads only its header.
            return image
        work = partial(images.scale, "the image", data, pixels)
        job = Job(work, images.SECONDS, images.MEMORY_BYTES, "Scaling an image", "")
        [(media_type, smaller, _)] = await workers.in_process(person, job)
    except (OSError, ValueError, Image.DecompressionBombError, TabwireError):
        return image
    return ImagePart(media_type=media_type, data=base64.b64encode(smaller).decode())
