"""What happens before a model is loaded: finding it, and finding room for it."""

import subprocess
import sys
from types import SimpleNamespace

import huggingface_hub
import pytest

from tabwire.errors import ModelError
from tabwire.models.local import capacity, weights


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def test_a_limit_on_an_enclosing_control_group_counts(tmp_path):
    write(tmp_path, {"proc/self/cgroup": "0::/a/b\n"})
    write(tmp_path / "sys/fs/cgroup/a/b", {"memory.max": "max\n", "memory.current": "1", "memory.stat": "file 0"})
    write(tmp_path / "sys/fs/cgroup/a", {"memory.max": "1000\n", "memory.current": "700", "memory.stat": "file 200"})
    assert capacity.free_memory(tmp_path) == 500


def test_a_version_1_control_group_counts(tmp_path):
    write(tmp_path, {"proc/self/cgroup": "5:cpu:/x\n4:memory:/docker/x\n"})
    files = {"memory.limit_in_bytes": "900", "memory.usage_in_bytes": "100", "memory.stat": "total_cache 0"}
    write(tmp_path / "sys/fs/cgroup/memory", files)
    assert capacity.free_memory(tmp_path) == 800


@pytest.mark.parametrize(("memory", "lacking"), [(10**9, "free memory"), (10**18, "disk space")])
def test_nothing_is_downloaded_without_room_for_it(monkeypatch, memory, lacking):
    listing = [SimpleNamespace(filename="model.gguf", file_size=10**15, will_download=True)]
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *_, dry_run, **__: listing)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *_, **__: pytest.fail("It was downloaded."))
    monkeypatch.setattr(capacity, "free_memory", lambda: memory)
    with pytest.raises(ModelError, match=lacking):
        weights.obtain("some/model", print)


@pytest.fixture
def ready_made(monkeypatch, tmp_path):
    """A model hub whose every repository has GGUF files. Gives the names of what was downloaded."""
    names, fetched = ["a-F16.gguf", "a-Q4_K_M.gguf", "a-Q8_0.gguf", "mmproj-Q4_K_M.gguf"], []

    def download(repo, name, *, local_dir, tqdm_class, **_):
        with tqdm_class(total=4_000_000) as meter:
            meter.update(1_000_000)
        fetched.append(f"{repo}/{name}")
        write(local_dir, {name: name})
        return local_dir / name

    files = [SimpleNamespace(filename=name, file_size=4_000_000, will_download=True, commit_hash="0") for name in names]
    monkeypatch.setattr(weights, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *_, **__: files)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return fetched


def test_only_the_four_bit_file_is_downloaded_and_only_once(ready_made):
    reports = []
    assert weights.obtain("", reports.append).read_text() == "a-Q4_K_M.gguf"
    assert weights.obtain("", reports.append).read_text() == "a-Q4_K_M.gguf"
    assert ready_made == ["ggml-org/SmolLM3-3B-GGUF/a-Q4_K_M.gguf"]
    assert {(each.text, each.total) for each in reports} == {("Downloading ggml-org/SmolLM3-3B-GGUF (4 MB)", 4_000_000)}
    assert [each.done for each in reports] == [0, 1_000_000, 4_000_000]


def test_the_default_falls_back_to_the_original_repository(ready_made, monkeypatch):
    listing = huggingface_hub.snapshot_download

    def mirror(repo, **options):
        if repo.startswith("ggml-org"):
            raise OSError("403")
        return listing(repo, **options)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", mirror)
    weights.obtain("", print)
    assert ready_made == ["HuggingFaceTB/SmolLM3-3B/a-Q4_K_M.gguf"]


def test_a_gguf_file_is_used_where_it_lies(tmp_path):
    write(tmp_path, {"mine.gguf": ""})
    assert {weights.obtain(str(each), print) for each in (tmp_path, tmp_path / "mine.gguf")} == {tmp_path / "mine.gguf"}


def test_safetensors_of_another_kind_of_model_are_refused_with_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setattr(weights, "cache_folder", lambda: tmp_path)
    write(tmp_path / "mine", {"model.safetensors": "weights", "config.json": '{"model_type": "qwen3"}'})
    with pytest.raises(ModelError, match=r"a folder with a \.gguf file"):
        weights.obtain(str(tmp_path / "mine"), print)


def test_changed_weights_in_a_folder_get_a_new_copy(tmp_path):
    write(tmp_path, {"model.safetensors": "old"})
    before = weights._copy_of(str(tmp_path))
    write(tmp_path, {"model.safetensors": "newer"})
    assert weights._copy_of(str(tmp_path)) != before


def test_constructing_the_model_imports_nothing_heavy():
    code = (
        "import sys, pathlib; from tabwire.models.local import LocalModel; LocalModel(None, pathlib.Path());"
        "print(sorted({'xllamacpp', 'gguf', 'huggingface_hub', 'rich'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
