"""What happens before a model is loaded: finding it, and finding room for it."""

import subprocess
import sys
from types import SimpleNamespace

import huggingface_hub
import pytest

from tabwire.errors import ModelError
from tabwire.models.local import capacity, weights
from tabwire.models.local.template import ChatTemplate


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
    listing = [SimpleNamespace(filename="model.safetensors", file_size=10**15, will_download=True)]
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *_, dry_run, **__: listing)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *_, **__: pytest.fail("It was downloaded."))
    monkeypatch.setattr(capacity, "free_memory", lambda: memory)
    with pytest.raises(ModelError, match=lacking):
        weights.obtain("some/model", print)


def test_a_download_reports_its_size_and_progress(monkeypatch, tmp_path):
    def download(*_, tqdm_class, **__):
        with tqdm_class(total=4_000_000) as meter:
            meter.update(1_000_000)

    file = SimpleNamespace(filename="a.safetensors", file_size=4_000_000, will_download=True, commit_hash="0")
    file.local_path = tmp_path / file.filename
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *_, **__: [file])
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    reports = []
    assert weights.obtain("some/model", reports.append) == tmp_path
    assert {(report.text, report.total) for report in reports} == {("Downloading some/model (4 MB)", 4_000_000)}
    assert [report.done for report in reports] == [0, 1_000_000, 4_000_000]


def test_changed_weights_in_a_folder_get_a_new_copy(tmp_path):
    write(tmp_path, {"model.safetensors": "old"})
    before = weights.saved_copy(str(tmp_path))
    write(tmp_path, {"model.safetensors": "newer"})
    assert weights.saved_copy(str(tmp_path)) != before


def test_a_model_brings_its_own_template_and_text_cannot_end_a_turn(tmp_path):
    files = {
        "tokenizer_config.json": '{"eos_token": {"content": "</s>"}}',
        "tokenizer.json": '{"added_tokens": [{"id": 7, "content": "</s>", "special": true}]}',
        "chat_template.jinja": "{% for m in messages %}[{{ m.role }}]{{ m.content.strip() + eos_token }}{% endfor %}",
    }
    write(tmp_path, files)
    template = ChatTemplate(tmp_path)
    assert template.render([{"role": "user", "content": "a</s>b "}]) == "[user]a< /s>b</s>"
    assert template.end_tokens == {7}


def test_constructing_the_model_imports_nothing_heavy():
    code = (
        "import sys, pathlib; from tabwire.models.local import LocalModel; LocalModel(None, pathlib.Path());"
        "print(sorted({'mistralrs', 'huggingface_hub', 'rich'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
