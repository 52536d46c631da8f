"""Install uv into a folder with nothing but Python: `python3 scripts/install_uv.py .tools`."""

import importlib.util
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import urlopen, urlretrieve

UV = "uv==0.14.0"


def pip(scratch: Path) -> list[str]:
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip"]
    # Debian's Python has neither pip nor ensurepip. pip can run from its own wheel.
    with urlopen("https://pypi.org/pypi/pip/json", timeout=60) as response:
        url = next(file["url"] for file in json.load(response)["urls"] if file["filename"].endswith(".whl"))
    wheel, _ = urlretrieve(urljoin(response.url, url), scratch / "pip.whl")
    return [sys.executable, f"{wheel}/pip"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        options = ["--quiet", "--disable-pip-version-check", "--only-binary=:all:", "--target", sys.argv[1]]
        sys.exit(subprocess.call([*pip(Path(folder)), "install", *options, UV]))
