"""The far ends of channels: a WhatsApp Cloud API written from Meta's documentation, and someone's webhook."""

import base64
import hmac
import json
import threading
import time
import uuid
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2

from tests.hubs import PATIENCE, eventually

ANA, BEN = "15550001111", "15550002222"
NUMBER_ID = "106540000000001"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        status, answer = self.server.take(self.path, self.headers, self.rfile.read(int(self.headers["content-length"])))
        self.server.answering.wait(PATIENCE)
        if self.server.silent:
            return
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *arguments):
        pass


class _FarEnd(ThreadingHTTPServer):
    """`failures` are the answers to the next requests. While `down` is set, it is the answer to all.

    While `silent` is set, it takes requests and hangs up with no answer.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.attempts, self.accepted, self.breaches = [], [], []
        self.failures, self.down, self.silent = deque(), None, False
        self.answering = threading.Event()
        self.answering.set()
        self.http = httpx2.Client(timeout=PATIENCE)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()
        self.http.close()
        assert self.breaches == []

    def connect(self, hub):
        self.hub = hub
        for name, value in self.secrets.items():
            hub.api.put(f"/secrets/{name}", json={"value": value}).raise_for_status()
        return hub

    def take(self, path, headers, raw):
        body = json.loads(raw)
        try:
            self.check(path, headers, raw, body)
        except (AssertionError, KeyError) as breach:
            self.breaches.append((repr(breach), body))
            return 400, {"error": {"code": 100, "message": "Invalid parameter"}}
        failure = self.down or (self.failures.popleft() if self.failures else None)
        self.attempts.append(body)
        if failure:
            return failure
        self.accepted.append(body)
        return 200, {"messaging_product": "whatsapp", "messages": [{"id": f"wamid.{uuid.uuid4().hex}"}]}

    def heard(self, count, to=ANA):
        """The texts that someone has been sent, once there are at least so many."""
        eventually(lambda: len(self.sent_to(to)) >= count)
        return [self.text_of(body) for body in self.sent_to(to)]

    def sent_to(self, to):
        return [body for body in self.accepted if body.get("to", body.get("recipient")) == to]


def _length(text):
    return len(text.encode("utf-16-le")) // 2


class WhatsApp(_FarEnd):
    def __init__(self, name="line"):
        super().__init__()
        self.name = name
        self.secrets = {"wa_access": "access-token", "wa_app": "app-secret", "wa_verify": "verify-me"}
        self.settings = {
            "phone_number_id": NUMBER_ID,
            "access_token": "wa_access",
            "app_secret": "wa_app",
            "verify_token": "wa_verify",
            "api_url": f"{self.url}/v24.0",
        }

    def channel(self, bot):
        return {"kind": "channel", "name": self.name, "type": "whatsapp", "bot": bot, "whatsapp": self.settings}

    def check(self, path, headers, raw, body):
        assert path == f"/v24.0/{NUMBER_ID}/messages"
        assert headers["authorization"] == "Bearer access-token"
        assert body["messaging_product"] == "whatsapp"
        assert body["to"].isdigit() if "to" in body else "." in body["recipient"]
        assert 0 < _length(self.text_of(body)) <= {"text": 4096, "interactive": 1024}[body["type"]]
        if body["type"] == "interactive":
            buttons = body["interactive"]["action"]["buttons"]
            assert body["interactive"]["type"] == "button"
            assert 0 < len({each["reply"]["title"] for each in buttons}) == len(buttons) <= 3
            for each in buttons:
                assert each["type"] == "reply"
                assert 0 < len(each["reply"]["title"]) <= 20
                assert 0 < len(each["reply"]["id"]) <= 256

    def text_of(self, body):
        return body["text"]["body"] if body["type"] == "text" else body["interactive"]["body"]["text"]

    def buttons(self, to=ANA):
        """The ids of the newest buttons, by their titles."""
        cards = eventually(lambda: [body for body in self.sent_to(to) if body["type"] == "interactive"])
        return {each["reply"]["title"]: each["reply"]["id"] for each in cards[-1]["interactive"]["action"]["buttons"]}

    def deliver(self, *, hub=None, secret="app-secret", number=NUMBER_ID, **value):
        value |= {"messaging_product": "whatsapp", "metadata": {"phone_number_id": number}}
        entry = {"id": "102290000000001", "changes": [{"field": "messages", "value": value}]}
        raw = json.dumps({"object": "whatsapp_business_account", "entry": [entry]}).encode()
        signature = {"x-hub-signature-256": f"sha256={hmac.digest(secret.encode(), raw, 'sha256').hex()}"}
        return self.http.post(f"{(hub or self.hub).url}/channels/{self.name}", content=raw, headers=signature)

    def message(self, content, sender=ANA, **more):
        content = {"type": "text", "text": {"body": content}} if isinstance(content, str) else content
        return {
            "from": sender,
            "id": f"wamid.{uuid.uuid4().hex}",
            "timestamp": str(self.hub.inner.clock() // 1000 if hasattr(self.hub, "inner") else int(time.time())),
            **content,
            **more,
        }

    def say(self, content, sender=ANA, hub=None, **more):
        contacts = [{"wa_id": sender, "profile": {"name": "Ana" if sender == ANA else "Ben"}}]
        self.deliver(hub=hub, contacts=contacts, messages=[self.message(content, sender, **more)]).raise_for_status()

    def press(self, id, sender=ANA, hub=None):
        reply = {"type": "button_reply", "button_reply": {"id": id, "title": "Approve"}}
        self.say({"type": "interactive", "interactive": reply}, sender, hub)

    def report(self, sent, status, **more):
        news = {"id": "wamid.1", "status": status, "biz_opaque_callback_data": sent["biz_opaque_callback_data"]}
        self.deliver(statuses=[news | more]).raise_for_status()


class Webhook(_FarEnd):
    KEY = b"a key of thirty-two bytes, or so"

    def __init__(self):
        super().__init__()
        self.secrets = {"hook": f"whsec_{base64.b64encode(self.KEY).decode()}"}

    def channel(self, bot):
        return {"kind": "channel", "name": "hook", "bot": bot, "webhook": {"secret": "hook", "reply_url": self.url}}

    def signed(self, id, at, raw, key=KEY):
        signature = base64.b64encode(hmac.digest(key, f"{id}.{at}.".encode() + raw, "sha256")).decode()
        return {"webhook-id": id, "webhook-timestamp": str(at), "webhook-signature": f"v1,{signature}"}

    def check(self, path, headers, raw, body):
        expected = self.signed(headers["webhook-id"], headers["webhook-timestamp"], raw)
        assert headers["webhook-signature"] == expected["webhook-signature"]
        body["id"] = headers["webhook-id"]

    def text_of(self, body):
        return body["text"]

    def post(self, body, *, id=None, age=0, key=KEY):
        raw = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = self.signed(id or uuid.uuid4().hex, int(time.time() - age), raw, key)
        return self.http.post(f"{self.hub.url}/channels/hook", content=raw, headers=headers)
