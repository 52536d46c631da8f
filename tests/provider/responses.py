"""OpenAI's Responses API, with nothing stored."""

from tests.provider.chat import Chat
from tests.provider.replies import Point
from tests.provider.rules import check_answered, check_name, check_tools, demand, only
from tests.provider.wire import USAGE, Request, each, event, openai_error, serial

_FIELDS = {"model", "input", "instructions", "tools", "tool_choice", "stream", "store", "include", "text"}
_FIELDS |= {"max_output_tokens", "reasoning", "parallel_tool_calls", "prompt_cache_key", "temperature"}
_INCOMPLETE = {"length": "max_output_tokens", "refusal": "content_filter"}


class Responses:
    path = "/v1/responses"
    error = staticmethod(openai_error)
    key = Chat.key

    def stream_error(self, kind, message):
        return event({"type": "response.failed", "response": {"error": {"code": kind, "message": message}}})

    def read(self, body, headers):
        only(body, _FIELDS)
        check_tools([(tool["name"], tool["parameters"]) for tool in body.get("tools", ())])
        request = Request("responses", body, headers, system=body.get("instructions", ""))
        for tool in body.get("tools", ()):
            demand(tool.get("strict") is False, "tools: strict is on by default, and makes every parameter required")
            request.tools[tool["name"]] = {"description": tool.get("description", ""), "input": tool["parameters"]}
        if typed := body.get("text", {}).get("format"):
            check_name(typed["name"])
            request.output = typed["schema"]
        items = body["input"]
        demand(items, "input: must not be empty")
        asked, answered = [], []
        for number, item in enumerate(items):
            where, kind = f"input.{number}", item.get("type", "message")
            if kind == "function_call_output":
                demand(item["call_id"] in asked, f"{where}: no call has the id {item['call_id']}")
                answered.append(item["call_id"])
                request.results.append(_text(item["output"]))
                request.images += _images(item["output"])
            elif item.get("role") == "user":
                check_answered(asked, answered, where)
                request.last_text = _text(item["content"])
                request.images += _images(item["content"])
                demand(request.last_text.strip(), f"{where}: content must not be blank")
            else:
                request.results, request.images = [], []
                if kind == "function_call":
                    only(item, {"type", "call_id", "name", "arguments"}, where)
                    check_name(item["name"])
                    demand(item["call_id"] not in asked and 0 < len(item["call_id"]) <= 64, f"{where}: bad call_id")
                    asked.append(item["call_id"])
                elif kind == "reasoning":
                    request.thoughts.append(_check_reasoning(item, items[number + 1 :], body["model"], where))
                else:
                    demand(item["role"] == "assistant" and _text(item["content"]).strip(), f"{where}: bad message")
                    only(item, {"type", "role", "content", "phase"}, where)
                    demand(item.get("phase") in (None, "commentary", "final_answer"), f"{where}: bad phase")
        check_answered(asked, answered, "input")
        return request

    def stream(self, request, reply):
        response = {"id": f"resp_{next(serial)}", "object": "response", "model": request.body["model"]}
        output = []

        def item(start, deltas, kind, end):
            place = {"output_index": len(output), "item_id": start["id"]}
            yield event({"type": "response.output_item.added", **place, "item": start})
            said = ""
            for piece in deltas:
                said += piece if isinstance(piece, str) else ""
                yield from each([piece], lambda delta: event({"type": kind, **place, "delta": delta}))
            output.append({**start, **end(said)})
            yield event({"type": "response.output_item.done", **place, "item": output[-1]})

        yield event({"type": "response.created", "response": {**response, "status": "in_progress", "output": []}})
        yield Point("start")
        if reply.thinking is not None:
            asked = "reasoning.encrypted_content" in request.body.get("include", ())
            sealed = {"encrypted_content": f"{response['model']}|{reply.thinking}"} if asked else {}
            yield from item(
                {"type": "reasoning", "id": f"rs_{next(serial)}", "summary": []},
                [reply.thinking] if request.body.get("reasoning", {}).get("summary") else [],
                "response.reasoning_summary_text.delta",
                lambda said: {**sealed, "summary": [{"type": "summary_text", "text": said}] if said else []},
            )
        if reply.text:
            phase = "commentary" if reply.calls else "final_answer"
            yield from item(
                {"type": "message", "id": f"msg_{next(serial)}", "role": "assistant", "content": [], "phase": phase},
                reply.text_pieces(),
                "response.output_text.delta",
                lambda said: {"status": "completed", "content": [{"type": "output_text", "text": said}]},
            )
        for number, made in enumerate(reply.calls, 1):
            ids = {"id": f"fc_{next(serial)}", "call_id": f"call_{next(serial)}"}
            yield from item(
                {"type": "function_call", **ids, "name": made.name, "arguments": ""},
                reply.argument_pieces(number),
                "response.function_call_arguments.delta",
                lambda said, whole=made.arguments: {
                    "arguments": said,
                    "status": "completed" if said == whole else "incomplete",
                },
            )
            yield Point(number)
        yield Point("end")
        usage = {"input_tokens": USAGE[0], "output_tokens": USAGE[1], "total_tokens": sum(USAGE)}
        usage["input_tokens_details"] = {"cached_tokens": 100, "cache_write_tokens": 0}
        reason = _INCOMPLETE.get(reply.stop)
        status = "incomplete" if reason else "completed"
        response |= {"status": status, "output": output, "usage": usage}
        yield event(
            {
                "type": f"response.{status}",
                "response": {**response, "incomplete_details": reason and {"reason": reason}},
            }
        )


def _check_reasoning(item, following, model, where):
    demand("summary" in item, f"{where}: summary is required")
    owner, _, thought = item.get("encrypted_content", "").partition("|")
    demand(owner == model, f"{where}: the encrypted content could not be verified")
    demand(following and following[0].get("role") != "user", f"{where}: reasoning lacks its required following item")
    return thought


def _images(content):
    parts = content if isinstance(content, list) else []
    return [part["image_url"].partition(",")[2] for part in parts if part["type"] == "input_image"]


def _text(content):
    return content if isinstance(content, str) else "\n\n".join(part["text"] for part in content if "text" in part)
