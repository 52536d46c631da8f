"""What an OTLP receiver is sent."""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tabwire.features.traces.feature import is_switched_on
from tests.hubs import eventually
from tests.pages import ORIGIN, command
from tests.provider import Reply, call

CAPTURE = {"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "true"}


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.spans, self.bytes, self.heads = [], b"", set()
        self.env = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{self.server_port}/api/public/otel",
            "OTEL_EXPORTER_OTLP_HEADERS": "Authorization=Basic%20cGs6c2s=",
            "OTEL_BSP_SCHEDULE_DELAY": "20",
        }

    def named(self, start, count=1):
        def found():
            spans = [span for span in self.spans if span.name.startswith(start)]
            return spans if len(spans) >= count else None

        return eventually(found)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.bytes += body
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
            self.server.heads.add(
                (self.path, self.headers["authorization"], attributes(resource.resource)["service.name"])
            )
            self.server.spans += [span for scope in resource.scope_spans for span in scope.spans]
        self.send_response(200)
        self.send_header("content-length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


def attributes(span):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in span.attributes}


@pytest.fixture
def receiver(cleanup):
    server = cleanup.enter_context(Receiver())
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    cleanup.callback(server.shutdown)
    return server


@pytest.mark.slow
def test_a_turn_is_one_trace_across_a_wait_and_a_kill(receiver, spawn_hub, open_tab, provider):
    hub = spawn_hub(env=receiver.env)
    page = open_tab(hub)
    page.declare("counter", command("peek", read_only=True), command("add", input={"properties": {"note": {}}}))
    chat = page.chat()
    provider.script(call("peek"), call("add", note="private argument"), "A private reply.")
    chat.send("A private question")
    chat.approve()
    receiver.named("chat ", 2)
    receiver.named("execute_tool peek")
    eventually(lambda: chat.statuses == ["ok", "waiting"])
    hub.restart()
    page.reconnect()
    chat.approve()
    assert chat.ended()["status"] == "done"

    [root], [add], [_, wait] = map(receiver.named, ("invoke_agent built-in", "execute_tool add", "wait approval"))
    chats = receiver.named("chat claude-sonnet-5-6")
    assert (len(chats), len(receiver.named("execute_tool peek")), len(receiver.spans)) == (3, 1, 8)
    assert {span.trace_id for span in receiver.spans} == {root.trace_id}
    assert (root.parent_span_id, wait.parent_span_id) == (b"", add.span_id)
    assert {span.parent_span_id for span in (add, *chats)} == {root.span_id}
    assert root.start_time_unix_nano <= chats[0].end_time_unix_nano <= add.start_time_unix_nano
    assert add.start_time_unix_nano <= wait.start_time_unix_nano < wait.end_time_unix_nano - 10**8
    assert wait.end_time_unix_nano <= add.end_time_unix_nano <= chats[2].end_time_unix_nano <= root.end_time_unix_nano
    assert {attributes(span)["session.id"] for span in receiver.spans} == {chat.id}
    assert all(attributes(span)["user.id"] for span in receiver.spans)
    used = {"gen_ai.usage.input_tokens": 120, "gen_ai.usage.cache_read.input_tokens": 100}
    assert attributes(chats[0]).items() >= (used | {"gen_ai.provider.name": "anthropic"}).items()
    assert b"private" not in receiver.bytes
    assert receiver.heads == {("/api/public/otel/v1/traces", "Basic cGs6c2s=", "tabwire")}


def test_content_is_sent_if_asked_for_but_no_hidden_value(receiver, start_hub, open_tab, provider):
    bot = {
        "name": "shop",
        "usage": {"origins": [ORIGIN]},
        "variables": [{"name": "key", "hidden": True, "default": "hunter2-key"}],
        "bindings": [{"tool": "command:shop/order", "parameters": {"key": {"variable": "key"}}}],
    }
    page = open_tab(start_hub(env=receiver.env | CAPTURE, load=[bot]))
    page.declare("shop", command("order", input={"properties": {"key": {}, "item": {}}}))
    chat = page.chat("shop")
    provider.script(call("order", item="tea"), "Ordered.")
    chat.send("Tea, with hunter2-key")
    chat.approve()
    chat.ended()
    [root], [order] = receiver.named("invoke_agent shop"), receiver.named("execute_tool order")
    assert json.loads(attributes(order)["gen_ai.tool.call.arguments"]) == {"item": "tea", "key": "[hidden]"}
    assert "Tea, with [hidden]" in attributes(root)["gen_ai.input.messages"]
    assert "Ordered." in attributes(root)["gen_ai.output.messages"]
    sent = json.loads(attributes(receiver.named("chat ")[1])["gen_ai.input.messages"])
    assert [message["role"] for message in sent] == ["user", "assistant", "tool"]
    assert b"hunter2" not in receiver.bytes


def test_failures_retries_and_direct_calls(receiver, start_hub, open_tab, provider):
    hub = start_hub(
        env=receiver.env | {"OTEL_SERVICE_NAME": "desk"}, limits={"model_attempts": 2, "retry_seconds": 0.01}
    )
    page = open_tab(hub)
    page.declare("counter", command("peek", read_only=True))
    for id in "123":
        page.request("call", id=id, app="counter", command="peek")
    direct = receiver.named("execute_tool peek", 3)
    assert len({span.trace_id for span in direct if not span.parent_span_id}) == 3
    provider.script(Reply(status=500), Reply(status=500))
    assert page.chat().say()["status"] == "failed"
    failed = [*receiver.named("invoke_agent"), *receiver.named("chat ")]
    assert [attributes(span)["error.type"] for span in failed] == ["failed", "ModelError", "ModelError"]
    assert {(span.status.code, span.status.message) for span in failed} == {(2, "")}
    assert len(receiver.spans) == 6
    assert {service for *_, service in receiver.heads} == {"desk"}


def test_a_sampler_keeps_or_drops_a_trace_whole(receiver, start_hub, open_tab, cleanup):
    hub = start_hub(
        env=receiver.env | {"OTEL_TRACES_SAMPLER": "parentbased_traceidratio", "OTEL_TRACES_SAMPLER_ARG": "0.5"}
    )
    chat = open_tab(hub).chat()
    for _ in range(30):
        chat.say()
    cleanup.close()  # A hub that stops sends what is queued.
    roots, requests = ({span.trace_id for span in receiver.named(name)} for name in ("invoke_agent", "chat "))
    assert roots == requests
    assert len(roots) < 30


def test_only_the_standard_variables_switch_it_on():
    on = {"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": "https://collector.example"}
    assert is_switched_on(on)
    assert is_switched_on({"OTEL_TRACES_EXPORTER": "console,otlp"})
    off = {"OTEL_SDK_DISABLED": "true", "OTEL_TRACES_EXPORTER": "none", "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}
    assert not any(map(is_switched_on, [{}, {"OTEL_SERVICE_NAME": "a"}, *(on | {k: v} for k, v in off.items())]))


def test_a_hub_imports_no_tracing_and_no_prices_until_they_are_used(tmp_path):
    program = """
import asyncio, sys
from tabwire.app.settings import Settings
from tabwire.app.wiring import open_hub
async def main():
    async with open_hub(Settings(data=sys.argv[1])):
        print([name for name in sys.modules if name.startswith(("opentelemetry", "genai_prices"))])
asyncio.run(main())
"""
    assert subprocess.check_output([sys.executable, "-c", program, tmp_path], text=True) == "[]\n"
