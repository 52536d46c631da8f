"""`tabwire check` against llama.cpp's own server, from conda-forge, with a real model."""

import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from e2e.tools import environment, run
from tabwire.models.local.weights import obtain
from tests.hubs import eventually

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
HERE = Path(__file__).parent


@pytest.fixture
def llama_server(tmp_path):
    micromamba = shutil.which("micromamba")
    assert micromamba, "There is no micromamba on the PATH. Install it, so that it can install llama.cpp."
    prefix = tmp_path / "llama"
    run(micromamba, "create", "-y", "-p", prefix, "--override-channels", "-c", "conda-forge", "llama.cpp=9222=cpu*")
    weights = obtain(MODEL, print)

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --ctx-size 2048 --parallel 1 --threads 1 --temp 0 --predict 200 --jinja"
    command = [prefix / "bin/llama-server", "-m", weights, "--chat-template-file", HERE / "tool_calls.jinja"]

    def is_up():
        try:
            return httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
        except httpx2.TransportError:
            return False

    with subprocess.Popen([*command, *options.split()]) as server:
        try:
            eventually(is_up)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


@pytest.mark.timeout(1200)
def test_chat_completions_pass_the_check_on_llama_cpp(llama_server, tmp_path):
    command = [sys.executable, "-m", "tabwire", "check", "openai:smollm2", "--data", tmp_path / "data"]
    done = subprocess.run(command, env=environment(OPENAI_BASE_URL=llama_server), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert {"A streamed reply", "A call and its result", "Typed output"} <= set(re.findall(r"ok +(.*) \(", done.stdout))
    assert "image input is not supported" in " ".join(done.stdout.split())
