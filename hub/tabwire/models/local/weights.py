"""Find, download or make a model's GGUF file. Runs in the child process."""

import io
import json
import re
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import platformdirs
from filelock import FileLock

from tabwire.errors import ModelError
from tabwire.messages import phrase
from tabwire.models.interface import Waiting
from tabwire.models.local import capacity
from tabwire.values import digest

if TYPE_CHECKING:
    from huggingface_hub.file_download import DryRunFileInfo

Report = Callable[[Waiting], None]

DEFAULTS = ("ggml-org/SmolLM3-3B-GGUF", "HuggingFaceTB/SmolLM3-3B")
"""The default model as ready-made weights, and the original, for a mirror that lacks those."""

MEMORY_TO_RUN = 1.5
"""As a multiple of the GGUF file's size."""
_CONVERTED_SIZE = 0.32
"""As a multiple of the size of the 16-bit weights."""
_PREFERRED = ("q4_k_m", "q4_0", "q4", "q5", "q8_0")


class _Unreachable(ModelError):
    """The repository's files could not even be listed."""


def cache_folder() -> Path:
    return platformdirs.user_cache_path("tabwire")


def obtain(source: str, report: Report) -> Path:
    """`source` is a file, a folder or a repository, or empty for the default. A later start needs no network."""
    sources = [source] if source else DEFAULTS
    if kept := next((copy for copy in map(_copy_of, sources) if copy.exists()), None):
        return kept
    try:
        return _obtain(sources[0], report)
    except _Unreachable:
        if source:
            raise
        return _obtain(sources[1], report)


def _copy_of(source: str) -> Path:
    """Where the GGUF file that was downloaded or made for this source is kept. It appears only once it is whole."""
    path = Path(source).expanduser()
    identity: list[object] = [source]
    if path.is_dir():
        identity = [str(path.resolve())]
        identity += [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in _tensors(path)]
    name = re.sub(r"[^\w.-]", "-", path.name)
    return cache_folder() / "models" / f"{name}-{digest(identity)}.gguf"


def _obtain(source: str, report: Report) -> Path:
    path = Path(source).expanduser()
    if path.is_file():
        return path
    if path.is_dir() and (name := _best_gguf([file.name for file in path.iterdir()])):
        return path / name
    if not path.is_dir() and not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", source):
        raise ModelError(phrase("embedded.no_folder"))
    copy = _copy_of(source)
    copy.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{copy}.lock"), _cleaning_up_when_stopped():
        if not copy.exists():  # Another hub may have made it meanwhile.
            if path.is_dir():
                _convert(path, copy, report)
            else:
                _fetch(source, copy, report)
    return copy


def _best_gguf(names: Sequence[str]) -> str | None:
    """Four bits if there is a choice. A file in parts, or one for reading images, is no model by itself."""
    whole = sorted(name for name in names if name.endswith(".gguf") and not re.search(r"mmproj|-of-\d+\.", name))
    return next((name for kind in (*_PREFERRED, "") for name in whole if kind in name.lower()), None)


def _tensors(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.safetensors"))


def _check_room(copy: Path, size: float, downloads: dict[Path, float]) -> None:
    """Before anything large is fetched or written."""
    if not size:
        raise ModelError(phrase("embedded.no_weights"))
    capacity.require_memory(size * MEMORY_TO_RUN)
    capacity.require_disk({**downloads, copy.parent: size})


def _convert(folder: Path, copy: Path, report: Report) -> None:
    total = sum(file.stat().st_size for file in _tensors(folder))
    _check_room(copy, total * _CONVERTED_SIZE, {})
    from tabwire.models.local.convert import convert

    draft = copy.with_suffix(".partial")
    try:
        for done in convert(folder, draft):
            report(Waiting("Compressing the embedded model. This is done once.", done, total))
        draft.rename(copy)
    finally:
        draft.unlink(missing_ok=True)


def _fetch(repo: str, copy: Path, report: Report) -> None:
    from huggingface_hub import constants, snapshot_download

    patterns = ["*.gguf", "*.json", "*.jinja", "*.safetensors"]
    wanted: dict[str, Any] = {"allow_patterns": patterns, "ignore_patterns": ["*/*"]}
    try:
        files = {file.filename: file for file in snapshot_download(repo, dry_run=True, **wanted)}
    except Exception as error:
        try:
            folder = Path(str(snapshot_download(repo, local_files_only=True, **wanted)))
        except OSError:
            raise _Unreachable(phrase("embedded.download_failed", cause=first_line(error))) from error
        if not _tensors(folder):
            raise _Unreachable(phrase("embedded.download_failed", cause=first_line(error))) from error
        return _convert(folder, copy, report)

    if name := _best_gguf(list(files)):
        _check_room(copy, _size([files[name]]), {})
        _download(repo, [files[name]], report, copy.parent / "downloads").replace(copy)
        return None
    if "config.json" not in files:
        raise ModelError(phrase("embedded.no_weights"))
    from tabwire.models.local.convert import kind_of

    config = _download(repo, [files["config.json"]], lambda _: None)
    kind_of(json.loads(config.read_bytes()))
    missing = [file for file in files.values() if file.will_download]
    size = _size(file for name, file in files.items() if name.endswith(".safetensors"))
    _check_room(copy, size * _CONVERTED_SIZE, {Path(constants.HF_HUB_CACHE): _size(missing)})
    if missing:
        _download(repo, missing, report)
    return _convert(config.parent, copy, report)


def _size(files: Iterable["DryRunFileInfo"]) -> int:
    return sum(file.file_size or 0 for file in files)


def _download(repo: str, files: Sequence["DryRunFileInfo"], report: Report, folder: Path | None = None) -> Path:
    """Into `folder`, or else the Hugging Face cache. Returns the last file."""
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm  # type: ignore[import-untyped]

    total = _size(files)
    text = phrase("progress.downloading", model=repo, size=capacity.size(total))
    done = shown = 0

    class Meter(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(total=options.get("total"), file=io.StringIO(), mininterval=0.5)

        def display(self, *args: Any, **options: Any) -> None:
            nonlocal shown
            shown = min(total, max(shown, done + int(self.n)))  # A file may have two meters.
            report(Waiting(text, shown, total))

    try:
        for file in files:
            path = hf_hub_download(repo, file.filename, revision=file.commit_hash, local_dir=folder, tqdm_class=Meter)
            done += _size([file])
    except Exception as error:
        raise ModelError(phrase("embedded.download_broke_off", cause=first_line(error))) from error
    report(Waiting(text, total, total))
    return Path(path)


@contextmanager
def _cleaning_up_when_stopped() -> Iterator[None]:
    """Leaving by an exception deletes a partial file."""
    previous = signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:300].rstrip(".")
