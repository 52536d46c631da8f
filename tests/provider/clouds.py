"""The Messages API as Amazon Bedrock and Vertex AI wrap it."""

import base64
import struct
import zlib

import orjson

from tests.provider.messages import Messages
from tests.provider.rules import demand


class _Cloud(Messages):
    def read(self, body, headers):
        return super().read(body, {"anthropic-version": body.pop("anthropic_version"), **headers})


class Vertex(_Cloud):
    path = "/v1/projects/{project}/locations/{region}/publishers/anthropic/models/{model}:streamRawPredict"


class Bedrock(_Cloud):
    path = "/bedrock/model/{model}/invoke-with-response-stream"

    def key(self, headers):
        """A bearer token, or the id of the access key that signed the request."""
        given = super().key(headers)
        return given.removeprefix("AWS4-HMAC-SHA256 Credential=").partition("/")[0]

    def error(self, status, message):
        return {"message": message}

    def read(self, body, headers):
        demand("cache_control" not in body, "cache_control: Extra inputs are not permitted")
        demand("anthropic-beta" not in headers, "betas belong in the body")
        return super().read(body, {**headers, "anthropic-beta": ",".join(body.pop("anthropic_beta", ()))})

    def stream_error(self, kind, message):
        return _frame({":message-type": "exception", ":exception-type": kind}, {"message": message})

    def stream(self, request, reply):
        for item in super().stream(request, reply):
            if isinstance(item, bytes):
                data = base64.b64encode(item.partition(b"data: ")[2].strip()).decode()
                item = _frame({":message-type": "event", ":event-type": "chunk"}, {"bytes": data})
            yield item


def _frame(headers, payload):
    """One message of an AWS event stream. A header of type 7 is a string."""
    body = orjson.dumps(payload)
    head = b"".join(
        struct.pack(f">B{len(name)}sBH{len(value)}s", len(name), name.encode(), 7, len(value), value.encode())
        for name, value in headers.items()
    )
    prelude = struct.pack(">II", 16 + len(head) + len(body), len(head))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + head + body
    return message + struct.pack(">I", zlib.crc32(message))
