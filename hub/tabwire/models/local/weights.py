"""Find or download a model's weights, and keep a quantised copy of them. Runs in the child process."""

import io
import re
import shutil
import signal
import sys
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import platformdirs
from filelock import FileLock

from tabwire.errors import ModelError
from tabwire.messages import phrase
from tabwire.models.interface import Waiting
from tabwire.models.local import capacity
from tabwire.values import digest

Report = Callable[[Waiting], None]

# As multiples of the size of the 16-bit weights, from the default model's peaks (see docs/embedded-model.md).
MEMORY_TO_SAVE = 3.0
MEMORY_TO_QUANTISE = 1.9
DISK_TO_SAVE = 0.6
# As a multiple of the size of the quantised copy.
MEMORY_TO_RUN = 3.0


def saved_copy(source: str) -> Path:
    """Where the quantised copy is. The folder appears only once it is whole."""
    folder = Path(source).expanduser()
    identity: list[object] = [version("mistralrs")]
    if folder.is_dir():
        identity.append(str(folder.resolve()))
        identity += [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in _tensors(folder)]
    else:
        identity.append(source)
    name = re.sub(r"[^\w.-]", "-", folder.name)
    return platformdirs.user_cache_path("tabwire") / "models" / f"{name}-{digest(identity)}"


def obtain(source: str, report: Report) -> Path:
    """The folder of the original weights. Memory and disk are checked before anything large is fetched."""
    folder = Path(source).expanduser()
    if not folder.is_dir():
        if not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", source):
            raise ModelError(phrase("embedded.no_folder"))
        return _download(source, report)
    _check_room(source, weight(folder), {})
    return folder


def weight(folder: Path) -> int:
    return sum(file.stat().st_size for file in _tensors(folder))


def quantisation(original: Path) -> str:
    """Four bits cost a tiny model too much accuracy, and its narrow layers miss their fast kernels."""
    return "Q4K" if weight(original) > 1.5e9 else "Q8_0"


def can_save(original: Path) -> bool:
    return capacity.free_memory() >= weight(original) * MEMORY_TO_SAVE


def save(original: Path, target: Path) -> None:
    from mistralrs import Runner, Which

    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):
        if target.exists():  # Another hub made it meanwhile.
            return
        draft = Path(f"{target}.partial")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        try:
            which: Any = Which.Plain(model_id=str(original), write_uqff=str(draft / "model.uqff"))
            Runner(which, in_situ_quant=quantisation(original), token_source="none")
            for template in original.glob("*.jinja"):
                shutil.copyfile(template, draft / template.name)
            draft.rename(target)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _tensors(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.safetensors"))


def _check_room(source: str, total: int, downloads: dict[Path, float]) -> None:
    if not total:
        raise ModelError(phrase("embedded.no_weights"))
    capacity.require_memory(total * MEMORY_TO_QUANTISE)
    capacity.require_disk({**downloads, saved_copy(source).parent: total * DISK_TO_SAVE})


def _download(repo: str, report: Report) -> Path:
    from huggingface_hub import constants, hf_hub_download, snapshot_download
    from tqdm import tqdm  # type: ignore[import-untyped]

    wanted: dict[str, Any] = {"allow_patterns": ["*.json", "*.jinja", "*.safetensors"], "ignore_patterns": ["*/*"]}
    try:
        files = snapshot_download(repo, dry_run=True, **wanted)
    except Exception as error:
        try:
            return obtain(str(snapshot_download(repo, local_files_only=True, **wanted)), report)
        except OSError:
            raise ModelError(phrase("embedded.download_failed", cause=first_line(error))) from error

    missing = [file for file in files if file.will_download]
    total = sum(file.file_size for file in missing)
    tensors = sum(file.file_size for file in files if file.filename.endswith(".safetensors"))
    _check_room(repo, tensors, {Path(constants.HF_HUB_CACHE): total})
    text = phrase("progress.downloading", model=repo, size=capacity.size(total))
    done = shown = 0

    class Meter(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(total=options.get("total"), file=io.StringIO(), mininterval=0.5)

        def display(self, *args: Any, **options: Any) -> None:
            nonlocal shown
            shown = min(total, max(shown, done + int(self.n)))  # A file may have two meters.
            report(Waiting(text, shown, total))

    # Leaving by an exception lets the library delete its partial file.
    previous = signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        for file in missing:
            hf_hub_download(repo, file.filename, revision=file.commit_hash, tqdm_class=Meter)
            done += file.file_size
    except Exception as error:
        raise ModelError(phrase("embedded.download_broke_off", cause=first_line(error))) from error
    finally:
        signal.signal(signal.SIGTERM, previous)
    if missing:
        report(Waiting(text, total, total))
    return Path(files[0].local_path).parent


def first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:300].rstrip(".")
