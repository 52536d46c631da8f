"""Every REST route, socket request and MCP tool, crossed with every kind of credential.

A row says who is let in and what they get. Anyone whom it does not name is refused: as unauthenticated without a valid
credential, and as forbidden with one. Where a request would change the hub, it names something that does not exist or
sends a body that does not fit, so "not found" or "invalid" is what those who are let in get.
"""

import os
import re
from contextlib import ExitStack
from uuid import uuid4

import pytest

from tabwire.app.routes import openapi
from tabwire.features.mcp.fixed import FIXED
from tabwire.protocol.requests import REPLIES
from tests.core.auth.test_sign_in import SECRET, token
from tests.features.mcp.clients import over_http
from tests.hubs import HubThread, eventually
from tests.pages import ORIGIN, Page, Refusal, command
from tests.provider import FakeProvider

EXTENSION = "chrome-extension://abcdefghijklmnopabcdefghijklmnop"
SCOPES = ("call", "chat", "approve", "author", "admin")

NOBODY = {"none", "revoked"}
USERS = {"user", "colleague", "other tenant", "author", "admin"}
"""Signed in. All but one are in the same tenant."""
PEOPLE = USERS | {"visitor", "owner", "extension"}
TOKENS = {f"{scope} token" for scope in SCOPES} | {"bot token"}
KNOWN = PEOPLE | TOKENS
EVERYONE = KNOWN | NOBODY
CALL = PEOPLE | {"call token", "bot token"}
CHAT = PEOPLE | {"chat token", "bot token"}
APPROVE = PEOPLE | {"approve token"}
AUTHOR = {"author", "admin", "owner", "author token"}
ADMIN = {"admin", "owner", "admin token"}
IN_NO_TENANT = EVERYONE - USERS
AS_OWNER = TOKENS | {"owner", "extension"}
"""They act for the hub's owner."""

BOT = {"name": "shop", "usage": {"origins": [ORIGIN]}, "bindings": [{"tool": "command:till/peek", "approval": False}]}
DEFINITIONS = [
    BOT,
    {"kind": "object_type", "name": "order", "key": "id", "properties": [{"name": "id"}], "roles": ["everyone"]},
    {"kind": "function", "name": "private", "result": "1"},
    {"kind": "function", "name": "public", "result": "1", "roles": ["everyone"]},
]
PARAMETER = re.compile(r"\{(\w+)(?:=([^}]+))?\}")
"""In a route, with its value. One that has none is sent as "nothing". `World` fills in those that begin with $."""
UNFIT = ["This fits no route's body."]
READS_ORDERS = AUTHOR & CALL | {"extension", "call token"}


def rows(who, status, *requests):
    return [(request, [(who, status)]) for request in requests]


# A request is "METHOD route", or that with its body. Each of its answers is (who, status), and the first to fit holds.
REST = [
    *rows(EVERYONE, 200, "GET /openapi.json", "GET /extension/tabwire-extension.zip"),
    *rows(KNOWN, 200, "GET /session", "GET /apps", "GET /inbox"),
    *rows(KNOWN, 200, "GET /takeovers"),
    *rows(KNOWN, 404, "GET /channels/{name}/conversations/{conversation}"),
    *rows(APPROVE, 200, "GET /allowed"),
    *rows(KNOWN, 204, "DELETE /session"),
    (("POST /session", {"code": "wrong"}), [(EVERYONE - {"visitor", "extension"}, 401)]),
    (("POST /extension/enrolments", {"code": "wrong"}), [({"extension"}, 404), (NOBODY, 403)]),
    *rows(CHAT, 200, "GET /conversations", "GET /macros", "GET /my/memories"),
    *rows(CHAT, 201, ("POST /conversations", {})),
    (("POST /conversations", {"bot": "shop", "draft": True}), [(AUTHOR & CHAT, 201)]),
    *rows(CHAT, 204, "DELETE /my/memories"),
    *rows(CHAT, 404, "DELETE /my/memories/{id}", "DELETE /macros/{name}"),
    (("POST /calls", {"app": "till", "command": "peek", "bot": "shop"}), [(CALL & AS_OWNER, 200), (CALL, 404)]),
    (("POST /run/{name=private}", {}), [(CALL & AS_OWNER - {"bot token"}, 200)]),
    (("POST /run/{name=public}", {}), [(CALL - {"bot token"}, 200)]),
    (("POST /run/{name=public}", {"draft": True}), [(AUTHOR & CALL, 200)]),
    (("POST /run/{name=public}", {"test": True}), [(AUTHOR & CALL, 200)]),
    ("GET /runs/{id=$run}", [({"user"}, 200), (CALL, 404)]),
    *rows(AUTHOR, 200, "GET /runs", "GET /runs/{id=$run}/steps"),
    ("POST /runs/{id=$run}/stop", [({"user"}, 204), (CALL, 404)]),
    *rows(READS_ORDERS, 200, ("POST /objects/{type=order}/query", {})),
    *rows(READS_ORDERS, 404, "GET /objects/{type=order}/{key}"),
    *rows(AUTHOR & CALL, 200, "GET /case-logs/{type=order}/{key}"),
    *rows(AUTHOR & CALL, 404, ("POST /objects/{type}/edit", {}), "DELETE /objects/{type}"),
    *rows(
        AUTHOR & CALL,
        404,
        "POST /objects/{type}/import?file=a.csv",
        "GET /objects/{type}",
        "GET /object-exports/{type}",
    ),
    *rows(AUTHOR, 422, "POST /object-imports?name=a&file=a.csv"),
    *rows(
        AUTHOR,
        200,
        "GET /activity",
        "GET /activity.csv",
        "GET /usage",
        "GET /feedback",
        "GET /feedback/summary",
        "GET /definitions/{kind=bot}",
        "GET /definitions/{kind=bot}/{name=shop}",
        "GET /definitions/{kind=bot}/{name=shop}/yaml",
        "GET /definitions/{kind=bot}/{name=shop}/versions",
        "GET /definitions/{kind=bot}/{name=shop}/compare",
        "GET /definitions/{kind=bot}/{name=shop}/effects",
        "GET /references/{kind=function}/{name=public}",
        "GET /uses/{kind=secret}",
        "GET /export",
        "GET /bots/{bot=shop}/memory",
        "GET /bots/{bot=shop}/memory/{collection=0}/sources",
        "GET /bots/{bot=shop}/memory/{collection=0}/sources/{id}",
        "GET /bots/{bot=shop}/memory/{collection=0}/search?q=a",
        "GET /bots/{bot=shop}/turned-away",
        "GET /prompts/variables",
        "POST /object-previews?file=a.csv",
        "GET /official-plugins",
        "GET /models",
        "GET /secrets",
        "GET /connections",
        "GET /catalog",
        "GET /origins",
        "GET /tools",
        ("POST /tools/review", {"bindings": []}),
    ),
    *rows(AUTHOR, 204, "DELETE /catalog?origin=nothing&name=nothing"),
    *rows(
        AUTHOR,
        404,
        "DELETE /definitions/{kind=bot}/{name}",
        "PUT /bots/{bot}/memory/{collection=0}/files/{name}",
        ("POST /bots/{bot}/memory/{collection=0}/lessons", {}),
        "DELETE /bots/{bot}/trainings/{id}",
        "DELETE /bots/{bot}/memory/{collection=0}/sources/{id}",
        "DELETE /bots/{bot}/memory/{collection=0}",
        "POST /official-plugins/{name}",
        "POST /mcp-servers/{name}/refresh",
        "POST /suites/{name}/cases/{number=0}/run",
        "GET /feedback/{id}/conversation",
        "POST /feedback/{id}/test",
    ),
    *rows(
        AUTHOR,
        422,
        ("POST /definitions/{kind=bot}", UNFIT),
        ("PUT /definitions/{kind=bot}/{name}", UNFIT),
        ("POST /definitions/{kind=bot}/{name}/copy", UNFIT),
        ("POST /definitions/{kind=bot}/{name}/rename", UNFIT),
        ("POST /definitions/{kind=bot}/{name}/rename-part", UNFIT),
        ("POST /definitions/{kind=bot}/{name}/discard", UNFIT),
        ("POST /roles/rename", UNFIT),
        ("PUT /definitions/{kind=bot}/{name}/yaml", UNFIT),
        ("POST /definitions/{kind=bot}/{name}/publish", UNFIT),
        ("POST /definitions/{kind=bot}/{name}/rollback", UNFIT),
        ("POST /import", UNFIT),
        ("POST /catalog", UNFIT),
        ("POST /tools/review-rule", UNFIT),
        ("POST /prompts/preview", UNFIT),
        ("POST /plugins/openapi", UNFIT),
        ("POST /plugins/{name}/rank", UNFIT),
        ("POST /plugins/{name}/try", UNFIT),
        ("POST /suites/{name}/cases", UNFIT),
    ),
    ("GET /connections/{id=$users_app}", [(AUTHOR, 200)]),
    ("GET /connections/{id=$owners_app}", [(AUTHOR & AS_OWNER, 200), (AUTHOR, 404)]),
    *rows(
        AUTHOR & IN_NO_TENANT,
        404,
        "GET /channels/{name}",
        "GET /channels/{name}/conversations",
        ("POST /channels/{name}/trial", {"sender": "a"}),
    ),
    *rows(ADMIN, 200, "GET /mcp", "GET /providers", "GET /tokens", "GET /extension/enrolments"),
    *rows(ADMIN, 422, ("POST /user-data/export", {}), ("POST /user-data/erase", {})),
    *rows(AUTHOR, 200, "GET /readings"),
    *rows(set(), 200, ("POST /support/search", {"sub": "a"}), "GET /support/conversations/{conversation}"),
    *rows(ADMIN, 404, "DELETE /tokens/{id}", "DELETE /extension/enrolments/{id}", "DELETE /providers/{name}"),
    *rows(ADMIN, 204, "DELETE /secrets/{name}", "DELETE /origins?origin=https://nothing.example"),
    *rows(ADMIN, 422, ("POST /models/test", UNFIT), ("PUT /providers/{name}", UNFIT), ("PUT /secrets/{name}", UNFIT)),
    *rows(ADMIN, 422, ("POST /origins", UNFIT), ("POST /secrets/{name}/rename", UNFIT)),
    # What these give acts for the owner, and so reaches every tenant.
    *rows(ADMIN & IN_NO_TENANT, 201, ("POST /tokens", {"name": "A", "scopes": ["admin"]}), "POST /extension/codes"),
]

# Each is sent about a user's conversation and about the owner's. It gives who may, and the status that they get.
MEMBER, AUTHORING_MEMBER, READING, DECIDING = "member", "authoring member", "reading", "deciding"
APPROVING_MEMBER, WITHDRAWING = "approving member", "its user, with the approve scope"
VISITING, TRUSTED = "a member, or an author in their tenant", "of those, the owner's credentials and authors"
STAFF = "an author in its tenant, or its bot's staff"
REST_IN_A_CONVERSATION = [
    ("GET ", MEMBER, 200),
    ("DELETE ", MEMBER, 204),
    (("POST /messages", UNFIT), MEMBER, 422),
    (("POST /messages/{message}/edit", {"text": "Hi"}), MEMBER, 404),
    ("POST /turns/{run}/regenerate", MEMBER, 404),
    ("POST /turns/{run}/show", MEMBER, 404),
    ("POST /attachments", MEMBER, 422),
    ("GET /attachments/{id}", MEMBER, 404),
    ("DELETE /attachments/{id}", MEMBER, 204),
    ("POST /stop", MEMBER, 204),
    (("POST /group", UNFIT), MEMBER, 422),
    (("PATCH /variables", {}), MEMBER, 200),
    (("POST /macros", UNFIT), MEMBER, 422),
    (("PUT /runs/{run}/rating", {}), MEMBER, 404),
    ("GET /steps", AUTHORING_MEMBER, 200),
    ("GET /requests/{number=0}", AUTHORING_MEMBER, 422),
    ("GET /state", VISITING, 200),
    (("POST /actions/{alias}", UNFIT), VISITING, 422),
    (("PATCH /state", {}), TRUSTED, 200),
    ("GET /log", TRUSTED, 200),
    (("POST /log", UNFIT), TRUSTED, 422),
    ("GET /takeover", STAFF, 200),
    ("GET /takeover/attachments/{id}", STAFF, 404),
    (("POST /takeover", UNFIT), STAFF, 422),
    (("POST /takeover/messages", UNFIT), STAFF, 422),
    (("POST /takeover/hand-back", {}), STAFF, 200),
    ("GET /handles/{handle=$handle}", READING, 200),
    ("DELETE /allowed/{id}", WITHDRAWING, 204),
    (("POST /decisions", "$rejection"), DECIDING, 204),
]


def in_a_conversation(who, status, whose):
    """The answers. To those who could use a conversation of their own, another's does not exist."""
    members = {"user"} if whose == "user" else {"owner", "extension", "chat token"}  # It is not with the token's bot.
    staff = AUTHOR if whose == "user" else AUTHOR & AS_OWNER
    return {
        MEMBER: [(members, status), (CHAT, 404)],
        AUTHORING_MEMBER: [(members & AUTHOR, status), (AUTHOR & CHAT, 404)],
        APPROVING_MEMBER: [(members & PEOPLE, status), (members, 403), (CHAT, 404)],
        WITHDRAWING: [({"user"} if whose == "user" else APPROVE & AS_OWNER, status), (APPROVE, 404)],
        VISITING: [(members | staff, status), (CHAT | AUTHOR, 404)],
        TRUSTED: [(members & AS_OWNER | staff, status), (members, 403), (CHAT | AUTHOR, 404)],
        STAFF: [(staff, status), (KNOWN, 404)],
        READING: [(members, status), (KNOWN, 404)],
        DECIDING: [({"user"}, status), (KNOWN, 404)]
        if whose == "user"
        else [({"owner", "extension", "approve token"}, status), (AS_OWNER - {"bot token"}, 403), (KNOWN, 404)],
    }[who]


SOCKET = [
    *rows(KNOWN, 200, "discover", "list_bots", ("observe", {"app": "till", "key": "cash"})),
    *rows(KNOWN, 200, ("issue_ticket", {"origin": ORIGIN}), ("leave", {"conversation": "nothing"})),
    *rows(KNOWN, 404, ("redeem_ticket", {"ticket": "wrong"})),
    *rows(CHAT, 200, "list_conversations", "list_memories", "forget", "open"),
    (("open", {"bot": "shop", "draft": True}), [(AUTHOR & CHAT, 200)]),
    (("describe", {"app": "$owners_app"}), [(AS_OWNER, 200), (KNOWN, 404)]),
    (("describe", {"app": "$users_app"}), [({"user"}, 200), (KNOWN, 404)]),
    (("show", {"app": "$users_app"}), [({"user"}, 200), (KNOWN, 404)]),
    (("call", {"id": "$new", "app": "till", "command": "peek", "bot": "shop"}), [(CALL & AS_OWNER, 200), (CALL, 404)]),
    *rows(APPROVE, 200, "list_allowed"),
    *rows(APPROVE, 404, ("undo_receipt", {"conversation": "nothing", "call": "nothing"})),
    *rows({"visitor"}, 200, "issue_link_code"),
    *rows({"visitor"}, 404, ("redeem_link_code", {"code": "wrong"})),
]
SOCKET_IN_A_CONVERSATION = [
    ("open", MEMBER, 200),
    ("delete", MEMBER, 200),
    (("send", {"id": "$new", "text": " "}), MEMBER, 422),
    (("upload", {"id": "$new", "name": "a.txt", "size": 1, "part": 1}), MEMBER, 200),
    (("remove_attachment", {"id": "nothing"}), MEMBER, 200),
    (("read_attachment", {"id": "nothing"}), MEMBER, 404),
    (("read_file", {"key": "wrong"}), READING, 404),
    ("stop", MEMBER, 200),
    ("retry", MEMBER, 409),
    (("edit_message", {"id": "$new", "message": "nothing", "text": "Hi"}), MEMBER, 404),
    (("regenerate", {"id": "$new", "run": "nothing"}), MEMBER, 404),
    (("show_version", {"run": "nothing"}), MEMBER, 404),
    (("pair", {"app": "$app"}), MEMBER, 200),
    (("unpair", {"app": "nothing"}), MEMBER, 200),
    (("undo", {"run": "nothing"}), APPROVING_MEMBER, 409),
    (("set_variables", {"values": {}}), MEMBER, 200),
    ("list_offers", MEMBER, 200),
    (("run_offer", {"id": "$new", "alias": "nothing"}), MEMBER, 200),
    (("save_macro", {"run": "nothing", "title": "A"}), MEMBER, 409),
    (("rate", {"run": "nothing", "given": {}}), MEMBER, 404),
    (("delete_macro", {"alias": "macro:nothing"}), MEMBER, 404),
    (("read_handle", {"handle": "$handle"}), READING, 200),
    ("list_allowed", WITHDRAWING, 200),
    (("withdraw", {"id": "nothing"}), WITHDRAWING, 200),
    (("preview_edit", {"interrupt": "$interrupt"}), DECIDING, 200),
    (("decide", {"decisions": "$rejection"}), DECIDING, 200),
]
STATUSES = {"unauthenticated": 401, "forbidden": 403, "not_found": 404, "conflict": 409, "invalid": 422}

# The tool, its arguments, and who gets a result. The rest of those who may use MCP get an error from the tool.
USE_MCP = CALL - {"visitor"}
MCP = [
    ("list_apps", {}, USE_MCP),
    ("describe_app", {"app": "$owners_app"}, USE_MCP & AS_OWNER),
    ("describe_app", {"app": "$users_app"}, {"user"}),
    ("call_command", {"app": "$owners_app", "command": "peek", "wait": 0}, USE_MCP & AS_OWNER),
    ("call_command", {"app": "$owners_app", "command": "add", "wait": 0}, USE_MCP & AS_OWNER - {"bot token"}),
    ("call_command", {"app": "$users_app", "command": "peek", "wait": 0}, {"user"}),
    ("get_call", {"call_id": "$mcp_call", "wait": 0}, {"user"}),
]


class World:
    """One hub, on which the user and the owner each have an app open."""

    def __init__(self, hub, stack):
        self.hub, self._stack = hub, stack
        self.http = stack.enter_context(hub.client())
        self.credentials = self.new_credentials()
        self.sockets = {name: self.connect(name) for name in EVERYONE}
        self.tabs = {"user": self.connect("user"), "owner": self.connect("owner")}
        for tab, app in ((self.tabs["user"], "cart"), (self.tabs["owner"], "till")):
            tab.declare(app, command("peek", lambda _: list(range(9000)), read_only=True), command("add"))
        self.names = {
            "$users_app": self.tabs["user"].app_id("cart"),
            "$owners_app": self.tabs["owner"].app_id("till"),
            "$run": self.request("user", "POST", "/run/public", {}).json()["id"],
        }

    def new_credentials(self):
        """Each is a secret, and the origin that presents it."""
        hub, revoked = self.hub, self.hub.run(lambda inner: inner.credentials.create("token", "Old", SCOPES))
        hub.run(lambda inner: inner.credentials.revoke(revoked[0].id))
        secrets = {
            "none": None,
            "revoked": revoked[1],
            "user": token("ada", seconds=3000),
            "colleague": token("bob", seconds=3000, roles=["admin", "author"]),  # The host's own roles open nothing.
            "other tenant": token("ada", seconds=3000, tenant="other"),
            "author": token("cy", seconds=3000, roles=["tabwire:author"]),
            "admin": token("di", seconds=3000, roles=["tabwire:admin"]),
            "owner": hub.token(kind="owner"),
            "bot token": hub.token(bot="shop"),
            **{f"{scope} token": hub.token(scope) for scope in SCOPES},
        }
        in_pages = {"visitor": (f"twv_{'v' * 43}", ORIGIN), "extension": (hub.token(kind="extension"), EXTENSION)}
        return {name: (secret, None) for name, secret in secrets.items()} | in_pages

    def connect(self, name):
        secret, origin = self.credentials[name]
        return self._stack.enter_context(Page(self.hub, origin=origin, token=secret))

    def agent(self, name):
        secret, origin = self.credentials[name]
        return over_http(self.hub, secret, **({"origin": origin} if origin else {}))

    def conversation(self, whose):
        """The names of a new one, with a large result and an open card."""
        tab = self.tabs[whose]
        chat = tab.chat()
        aliases = {offer["title"].lower(): offer["alias"] for offer in chat.request("list_offers")}
        chat.request("run_offer", id="1", alias=aliases["peek"])
        eventually(lambda: chat.statuses == ["ok"])
        chat.request("run_offer", id="2", alias=aliases["add"])
        rejection = [{"interrupt": chat.card()["interrupt"]["id"], "action": "reject"}]
        names = {"$handle": chat.calls[0]["result_handle"], "$app": self.names[f"${whose}s_app"]}
        chat.request("leave")
        return names | {"$conversation": chat.id, "$rejection": rejection, "$interrupt": rejection[0]["interrupt"]}

    def filled(self, value, names):
        if isinstance(value, dict):
            return {key: self.filled(part, names) for key, part in value.items()}
        return (self.names | names | {"$new": uuid4().hex}).get(value, value) if isinstance(value, str) else value

    def request(self, name, method, path, body=None, credentials=None):
        secret, origin = (credentials or self.credentials)[name]
        headers = {"authorization": secret and f"Bearer {secret}", "origin": origin}
        return self.http.request(method, path, json=body, headers={k: v for k, v in headers.items() if v})

    def over_rest(self, name, request, body, names):
        method, route = request.split(" ")
        path = PARAMETER.sub(lambda found: self.filled(found[2] or "nothing", names), route)
        spent = self.new_credentials() if request == "DELETE /session" else None
        return self.request(name, method, path, self.filled(body, names), spent).status_code

    def over_socket(self, name, request, body, names):
        if self.sockets[name].closed:
            return self.sockets[name].closed[0] - 4000
        try:
            self.sockets[name].request(request, **self.filled(body or {}, names))
        except Refusal as refusal:
            return STATUSES[refusal.code]
        return 200


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with ExitStack() as stack:
        provider, environment = stack.enter_context(FakeProvider()), stack.enter_context(pytest.MonkeyPatch.context())
        for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "OPENAI_", "TABWIRE_"))]:
            environment.delenv(name)
        for name, value in provider.env("anthropic").items():
            environment.setenv(name, value)
        settings = {"jwt": {"secret": SECRET, "issuer": "host"}, "allow_visitors": [ORIGIN]}
        yield World(stack.enter_context(HubThread(tmp_path_factory.mktemp("hub"), load=DEFINITIONS, **settings)), stack)


def parts(request):
    return (request, None) if isinstance(request, str) else request


def expected(answers):
    return {
        name: next((status for who, status in answers if name in who), 401 if name in NOBODY else 403)
        for name in EVERYONE
    }


def faults(label, got, wanted):
    return [f"{label}: {name} got {got[name]}, not {wanted[name]}" for name in sorted(got) if got[name] != wanted[name]]


def crossed(send, table):
    found = []
    for request, answers in table:
        found += faults(request, {name: send(name, *parts(request), {}) for name in EVERYONE}, expected(answers))
    return found


def crossed_in_conversations(world, send, table):
    found = []
    for whose in ("user", "owner"):
        shared = world.conversation(whose)
        for request, who, status in table:
            wanted, got = expected(in_a_conversation(who, status, whose)), {}
            verb = parts(request)[0].split("/")[-1].strip().lower()
            uses_up = who == DECIDING or verb in ("delete", "stop")
            names = world.conversation(whose) if uses_up else shared
            for name in sorted(EVERYONE):
                got[name] = send(name, *parts(request), names)
                if uses_up and got[name] < 300:
                    names = world.conversation(whose)
            found += faults(f"{request} in the {whose}'s conversation", got, wanted)
    return found


def conversation_route(request):
    return request.replace(" ", " /conversations/{conversation=$conversation}")


def test_every_route_request_and_tool_has_a_row():
    requests = [parts(row[0])[0] for row in REST]
    requests += [conversation_route(parts(row[0])[0]) for row in REST_IN_A_CONVERSATION]
    paths = openapi()["paths"]
    routes = {"GET /openapi.json", *(f"{method.upper()} {path}" for path in paths for method in paths[path])}
    assert {PARAMETER.sub(r"{\1}", request.partition("?")[0]) for request in requests} == routes
    types = {request.model_fields["type"].default for request in REPLIES}
    assert {parts(row[0])[0] for row in SOCKET + SOCKET_IN_A_CONVERSATION} == types
    assert {row[0] for row in MCP} == {tool["name"] for tool in FIXED}


def test_rest(world):
    def in_conversation(name, request, body, names):
        return world.over_rest(name, conversation_route(request), body, names)

    found = crossed(world.over_rest, REST) + crossed_in_conversations(world, in_conversation, REST_IN_A_CONVERSATION)
    assert not found, "\n".join(found)


def test_sockets(world):
    def in_conversation(name, request, body, names):
        return world.over_socket(name, request, {"conversation": "$conversation", **(body or {})}, names)

    found = crossed(world.over_socket, SOCKET)
    found += crossed_in_conversations(world, in_conversation, SOCKET_IN_A_CONVERSATION)
    assert not found, "\n".join(found)


def test_mcp(world):
    refused = {name: world.request(name, "POST", f"{world.hub.url}/mcp", {}).status_code for name in EVERYONE - USE_MCP}
    found = faults("/mcp", refused, expected([]))
    with ExitStack() as stack:
        agents = {name: stack.enter_context(world.agent(name)) for name in USE_MCP}
        names = {"$mcp_call": agents["user"].call("call_command", app="cart", command="add", wait=0)["call_id"]}
        for tool, arguments, who in MCP:
            got = {name: not each.raw(tool, **world.filled(arguments, names)).is_error for name, each in agents.items()}
            found += faults(f"{tool} {arguments}", got, {name: name in who for name in got})
    assert not found, "\n".join(found)
