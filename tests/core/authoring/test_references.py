"""The graph of references: faults, marks, what uses a thing, and renames of parts, secrets and roles."""

import base64
import json
import re

import pytest
from pydantic import BaseModel

from tabwire.core.definitions.references import _fields_to_search, _inside
from tests.core.authoring.test_renaming import edit, read
from tests.features.objects.shop import ITEM, ONE_ITEM, SHOP, apply, execute, function, query, run
from tests.hubs import KINDS
from tests.pages import command

FIND = {"name": "find", "sample": 1, "description": "Finds.", "parameters": [{"name": "n", "type": "integer"}]}
BY = {"name": "by", "type": "integer"}
API = {"kind": "plugin", "name": "api", "methods": [FIND]}
GUIDE = {"name": "guide", "bindings": [{"tool": "plugin:api/find"}]}
LINE = {"kind": "channel", "name": "line", "bot": "guide"}
PROVIDER = {"kind": "openai", "base_url": "http://127.0.0.1:9/v1"}


@pytest.fixture
def hub(start_hub):
    return start_hub(load=[*SHOP, API, GUIDE, LINE])


def publish(hub, address, confirm=None, **fields):
    body = {"revision": edit(hub, address, **fields)}
    return hub.api.post(f"/definitions/{address}/publish", json=body, params={"confirm": confirm} if confirm else {})


def load(client, *bodies, **options):
    files = [{"name": "a.yaml", "content": base64.b64encode(json.dumps(each).encode()).decode()} for each in bodies]
    return client.post("/import", json={"files": files, **options})


def broken(hub, address):
    return [fault["message"] for fault in read(hub, address)["broken"]]


def binding(tool, **more):
    return {"bindings": [{"tool": tool, **more}]}


TEAM = {"variables": [{"name": "team"}]}
FAULTS = [
    ({"instructions": "For {{ taem }}", **TEAM}, "instructions", 'Did you mean "team"?'),
    (binding("builtin:ask", tell_model="{{ reslut }}"), "bindings.0.tell_model", 'no variable "reslut"'),
    (binding("builtin:ask", ask_when="variables.limit > 1"), "bindings.0.ask_when", 'no variable "limit"'),
    (binding("action:nothing"), "bindings.0.tool", 'no published action "nothing"'),
    (binding("objects:item/list"), "bindings.0.tool", 'no tool "objects:item/list"'),
    (binding("builtin:shout"), "bindings.0.tool", "no tool"),
    (binding("pluging:api/find"), "bindings.0.tool", 'Did you mean "plugin"?'),
    (binding("python:nothing"), "bindings.0.tool", "No Python function"),
    (binding("memory:search/nobody/0"), "bindings.0.tool", 'no published bot "nobody"'),
    (binding("plugin:api/find", parameters={"n": {"variable": "team"}}) | TEAM, "bindings.0.parameters.n", "text"),
    (binding("plugin:api/find", parameters={"m": {"preset": 1}}), "bindings.0.parameters.m", "no parameter"),
    (
        binding("objects:item/get", parameters={"properties": {"preset": ["lable"]}}, model_may_call=False),
        "bindings.0.parameters.properties.preset.0",
        'Did you mean "label"?',
    ),
    ({"web_search": {"provider": "brave", "secret": "key"}}, "web_search.secret", 'no secret "key"'),
    ({"model": "acme:large"}, "model", 'no model provider "acme"'),
    ({"fallback_model": "openai:large"}, "fallback_model", '"openai" has no key'),
    (binding("action:restock"), "bindings.0.tool", "no roles, so the bot cannot use it on a channel"),
]


def test_what_is_missing_stops_an_author_and_marks_a_file_that_loads_all_the_same(hub):
    for fields, path, words in FAULTS:
        body = {"name": "guide", **fields}
        revision = read(hub, "bot/guide")["revision"]
        saved = hub.api.put("/definitions/bot/guide", json={"revision": revision, "draft": body}).json()
        [fault] = saved["faults"]
        assert (".".join(map(str, fault["path"])), words in fault["message"]) == (path, True), fault
        assert hub.api.post("/definitions/bot/guide/publish", json={"revision": saved["revision"]}).status_code == 422
        [row] = load(hub.api, body).json()
        assert [lack["message"] for lack in row["lacks"]] == broken(hub, "bot/guide") == [fault["message"]]
    assert "no roles" in broken(hub, "channel/line")[0]
    assert publish(hub, "action/restock", roles=["everyone"]).is_success
    assert broken(hub, "bot/guide") == broken(hub, "channel/line") == []


def test_what_a_template_is_given_is_no_fault(hub):
    text = "{{ sender }} {{ state }} {% for each in range(2) %}{{ each }}{% endfor %}"
    terms = binding("builtin:ask", tell_model="{{ result.answer }} {{ arguments }}", ask_when="user.id != null")
    assert publish(hub, "bot/guide", instructions=text, states=["one"], **terms).is_success


def test_a_prompt_with_an_unknown_name_is_for_chains_alone(hub):
    prompt = {"kind": "prompt", "name": "tone", "template": "{{ user_imput }}"}
    assert load(hub.api, prompt).is_success
    assert 'Did you mean "user_input"?' in read(hub, "prompt/tone")["advice"][0]["message"]
    assert "user_imput" in publish(hub, "bot/guide", options={"mode": "prompt", "prompt": "tone"}).json()["message"]
    assert publish(hub, "prompt/tone", template="{{ variables.region }}").is_success
    assert 'needs a variable "region"' in publish(hub, "bot/guide").json()["message"]


def test_an_embedded_bot_is_told_what_its_visitors_cannot_use(hub):
    inner, outer = function(execute("all", "objects:item/query")), function(execute("a", "function:f"), name="outer")
    tools = [{"tool": "function:outer"}, {"tool": "action:restock"}]
    assert load(hub.api, inner, outer, {"name": "shop", "bindings": tools}).is_success
    assert read(hub, "bot/shop")["advice"] == []
    advice = publish(hub, "bot/shop", usage={"origins": ["http://localhost:3000"]}).json()["advice"]
    assert [(each["path"], each["message"].partition(" has no roles")[0]) for each in advice] == [
        (["bindings", 0], 'The object type "item"'),
        (["bindings", 1], 'The action "restock"'),
    ]
    assert publish(hub, "object_type/item", roles=["everyone"]).is_success
    assert publish(hub, "action/restock", roles=["staff"]).is_success
    assert read(hub, "bot/shop")["advice"] == []


def test_text_that_is_used_as_a_number_is_a_fault_and_a_retyped_property_says_what_it_breaks(hub):
    def faults(when):
        edit(hub, "action/restock", parameters=[ONE_ITEM, BY], requires=[{"when": when, "message": "No."}])
        return [each["message"] for each in read(hub, "action/restock")["faults"] if each["path"][0] == "requires"]

    for when in ("item.label > 100", "by * item.label", "0 < by <= item.label", "item.label + 1", "item.sku == by"):
        assert "is text, and is used as a number" in faults(when)[0], when
    for when in ("(item.label | float) > 100", "item.label + item.sku > 'a'", "item.label in [1]", "item.stock > 0"):
        assert faults(when) == [], when
    edit(hub, "object_type/item", initial=[], properties=[{"name": each["name"]} for each in ITEM["properties"]])
    effects = hub.api.get("/definitions/object_type/item/effects").text
    assert "item.stock is text, and is used as a number" in effects


def test_a_command_that_no_page_has_declared_is_only_advice(hub, open_tab):
    published = publish(hub, "bot/guide", **binding("command:map/draw")).json()
    assert ("No page has declared" in published["advice"][0]["message"], published["broken"]) == (True, [])
    page = open_tab(hub)
    page.declare("map", command("draw"))
    page.close()
    assert read(hub, "bot/guide")["advice"] == []


def test_number_and_boolean_variables_keep_their_types(hub, open_tab):
    variables = [{"name": "count", "type": "number", "default": 2}, {"name": "vip", "type": "boolean"}]
    terms = binding("plugin:api/find", parameters={"n": {"variable": "count"}}, sets={"count": "{{ count + result }}"})
    assert publish(hub, "bot/guide", variables=variables, **terms).is_success
    chat = open_tab(hub).chat("guide")
    address = f"/conversations/{chat.id}"
    assert hub.api.post(f"{address}/actions/find", json={"arguments": {}}).is_success
    assert hub.api.patch(f"{address}/state", json={"variables": {"vip": False}}).is_success
    assert hub.api.get(f"{address}/state").json()["variables"] == {"count": 3, "vip": False}
    for wrong in ({"count": "3"}, {"count": True}, {"vip": 1}):
        assert hub.api.patch(f"{address}/state", json={"variables": wrong}).status_code == 422
    assert "must be a number" in publish(hub, "bot/guide", variables=[variables[0] | {"default": "2"}]).text


def test_a_deleted_provider_marks_its_bots_and_tells_visitors_nothing_of_it(hub, open_tab):
    hub.api.put("/providers/acme", json=PROVIDER)
    assert publish(hub, "bot/guide", model="acme:large").is_success
    [user] = hub.api.get("/uses/provider", params={"name": "acme"}).json()
    assert (user["name"], user["live"], user["parts"]) == ("guide", True, ["acme:large"])
    hub.api.delete("/providers/acme")
    assert len(hub.api.get("/definitions/bot", params={"brief": True}).json()[0]["broken"]) == 1
    with pytest.raises(Exception, match="This bot is not available at the moment"):
        open_tab(hub).chat("guide")
    hub.api.put("/providers/acme", json=PROVIDER)
    assert broken(hub, "bot/guide") == []


def test_a_credential_needs_its_secret_and_follows_its_name(hub):
    assert 'no secret "key"' in publish(hub, "plugin/api", credentials=[{"secret": "key"}]).json()["message"]
    hub.api.put("/secrets/key", json={"value": "hush"})
    assert publish(hub, "plugin/api").is_success
    assert hub.api.post("/secrets/key/rename", json={"name": "api.key"}).is_success
    assert hub.run(lambda inner: inner.secrets.get("api.key")) == "hush"
    stored = read(hub, "plugin/api")
    assert (stored["draft"]["credentials"], stored["changed"], stored["broken"]) == ([{"secret": "api.key"}], False, [])
    hub.api.delete("/secrets/api.key")
    assert 'no secret "api.key"' in broken(hub, "plugin/api")[0]
    assert publish(hub, "channel/line", whatsapp={"app_secret": "of-another-type"}).is_success


def test_a_role_is_renamed_everywhere(hub):
    publish(hub, "action/restock", roles=["staff"])
    publish(hub, "bot/guide", **binding("action:restock", roles=["staff", "boss"], approver="staff"))
    assert hub.api.post("/roles/rename", json={"old": "staff", "name": "everyone"}).status_code == 422
    assert hub.api.post("/roles/rename", json={"old": "staff", "name": "crew"}).is_success
    users = {(each["uses"], each["name"]) for each in hub.api.get("/uses/role").json()}
    assert users == {("crew", "restock"), ("crew", "guide"), ("boss", "guide")}


def test_a_renamed_variable_is_followed_in_the_draft_and_then_by_its_tests(hub):
    def bot(name):
        terms = {
            "parameters": {"n": {"variable": name}},
            "sets": {name: f"{{{{ {name} + result }}}}"},
            "ask_when": f"{name} > arguments.n or variables.{name} == 'n'",
        }
        text = f"n: {{{{ {name} }}}}\r\n{{% if {name}|int > 1 %}}{{{{ other.n }}}}{{% endif %}}"
        variables = [{"name": name, "type": "number"}, {"name": "other"}]
        return {"instructions": text, "variables": variables, **binding("plugin:api/find", **terms)}

    case = {"messages": [{"role": "user", "content": "Hi"}], "expectedCall": None, "variables": {"n": 1}}
    revision = publish(hub, "bot/guide", **bot("n")).json()["revision"]
    hub.api.post("/definitions/suite", json={"name": "checks", "bot": "guide", "cases": [case]})
    body = {"revision": revision, "part": "variable", "old": "n"}
    assert hub.api.post("/definitions/bot/guide/rename-part", json=body | {"name": "other"}).status_code == 409
    for unfit in ("user", "result", "true", "two words"):
        assert hub.api.post("/definitions/bot/guide/rename-part", json=body | {"name": unfit}).status_code == 422
    chain = {"kind": "chain", "name": "c", "steps": [{"name": "a", "bot": "guide", "text": "{{ variables.n }}"}]}
    assert load(hub.api, chain).is_success
    draft = hub.api.post("/definitions/bot/guide/rename-part", json=body | {"name": "count"}).json()["draft"]
    assert draft == draft | bot("count")
    publish(hub, "bot/guide")
    assert read(hub, "suite/checks")["draft"]["cases"][0]["variables"] == {"count": 1}
    assert read(hub, "chain/c")["draft"]["steps"][0]["text"] == "{{ variables.count }}"


def test_live_bots_follow_a_renamed_method_and_are_never_moved_to_another(hub):
    edit(hub, "bot/guide", instructions="Not ready.")
    case = {"messages": [{"role": "user", "content": "Hi"}], "expectedCall": [{"functionName": "find"}]}
    hub.api.post("/definitions/suite", json={"name": "checks", "bot": "guide", "cases": [case]})
    [effect] = publish(hub, "plugin/api", "ask", methods=[FIND | {"name": "seek"}]).json()["effects"]
    assert 'The method "find" becomes "seek" in the bot "guide"' in effect["message"]
    assert publish(hub, "plugin/api").is_success
    bot = read(hub, "bot/guide")
    assert (bot["draft"]["bindings"][0]["tool"], bot["version"], bot["broken"]) == ("plugin:api/seek", 2, [])
    assert "+instructions: Not ready." in read(hub, "bot/guide/compare?before=2")
    assert read(hub, "suite/checks")["draft"]["cases"][0]["expectedCall"] == [{"functionName": "seek"}]

    another = FIND | {"name": "erase", "description": "Erases."}
    [effect] = publish(hub, "plugin/api", "ask", methods=[another]).json()["effects"]
    assert (effect["breaks"], 'breaks the bot "guide"' in effect["message"]) == (True, True)
    assert publish(hub, "plugin/api").is_success
    assert 'no method "seek"' in broken(hub, "bot/guide")[0]


def test_a_renamed_property_keeps_its_values_and_everything_that_names_it(hub):
    text = "{{ item.stock }} stock {% for o in q.objects %}{{ o['stock'] }},{% endfor %}"
    text += " {{ q.objects|sum(attribute='stock') }}"
    found = execute("q", "objects:item/query", where=[{"property": "stock", "op": ">", "value": 0}], order_by="stock")
    only = {"properties": {"preset": ["sku", "stock"]}}
    reader = {"name": "reader", **binding("objects:item/get", parameters=only, tell_model="{{ result.stock }}")}
    reader["bindings"].append({"tool": "action:restock", "tell_model": "{{ result.object.stock }}"})
    steps = [{"name": "a", "tool": "action:restock", "arguments": {"item": "A", "by": "{{ item.stock }}"}}]
    chain = {"kind": "chain", "name": "double", "inputs": [ONE_ITEM], "steps": steps}
    assert load(hub.api, function(found, inputs=[ONE_ITEM], result=text), reader, chain).is_success
    assert run(hub, input={"item": "A"})["output"] == "5 stock 5,10, 15"

    renamed = {"name": "count", "former_names": ["stock"]}
    properties = [each | renamed if each["name"] == "stock" else each for each in ITEM["properties"]]
    assert publish(hub, "object_type/item", properties=properties, initial=[]).is_success
    assert [each["count"] for each in query(hub)["objects"]] == [5, 10, 0]
    assert run(hub, input={"item": "A"})["output"] == "5 stock 5,10, 15"
    assert run(hub, "double", input={"item": "A"})["output"]["object"]["count"] == 10
    bound, action = read(hub, "bot/reader")["draft"]["bindings"]
    assert action["tell_model"] == "{{ result.object.count }}"
    assert (bound["parameters"]["properties"], bound["tell_model"]) == (
        {"preset": ["sku", "count"]},
        "{{ result.count }}",
    )

    revision = read(hub, "object_type/item")["revision"]
    assert hub.api.post("/definitions/object_type/item/rollback", json={"revision": revision, "version": 1}).is_success
    assert run(hub, input={"item": "A"})["output"] == "10 stock 10,10, 20"


def test_a_renamed_parameter_is_followed_by_its_own_edits_and_by_its_callers(hub):
    terms = {"parameters": {"by": {"preset": 1}}, "ask_when": "arguments.by > 5", "tell_model": "{{ arguments.by }}"}
    block = apply("a", "restock", item="A", by="{{ by }}") | {"refuse_when": "arguments.by > by + variables.by"}
    callers = {"name": "keeper", **binding("action:restock", **terms)}, function(block, inputs=[BY])
    assert load(hub.api, *callers).is_success
    for address, name in (("action/restock", "step"), ("function/f", "more")):
        body = {"revision": read(hub, address)["revision"], "part": "parameter", "old": "by", "name": name}
        assert hub.api.post(f"/definitions/{address}/rename-part", json=body).json()["faults"] == []
        assert publish(hub, address).is_success
    assert run(hub, input={"more": 2})["output"]["object"]["stock"] == 7
    assert read(hub, "function/f")["draft"]["blocks"][0]["refuse_when"] == "arguments.step > more + variables.more"
    [bound] = read(hub, "bot/keeper")["draft"]["bindings"]
    assert bound == json.loads(json.dumps(callers[0]["bindings"][0]).replace("by", "step"))


def test_every_field_that_names_something_is_in_the_graph():
    """A field that is added without its mark would be left behind by every rename."""
    telling = re.compile(r"(\w+_)?(roles|approver|secret|origins)|bot|(fallback_)?model|fallback|tool")
    models, unmarked = list(KINDS.values()), []
    for model in models:
        model.model_rebuild()
        marked = {name for name, _, mark in _fields_to_search(model) if mark}
        for name, field in model.model_fields.items():
            inside = (each for each in _inside(field.annotation) if isinstance(each, type))
            models += {each for each in inside if issubclass(each, BaseModel) and each not in models}
            if telling.fullmatch(name) and name not in marked:
                unmarked.append(f"{model.__name__}.{name}")
    assert unmarked == ["Macro.bot"]  # A macro is deleted with its bot.


def test_an_import_lists_what_the_hub_lacks_and_adds_nothing_by_itself(hub):
    bot = {"name": "moved", "model": "acme:large", "usage": {"origins": ["https://shop.example"]}}
    author = hub.client(hub.token("author"))
    [row] = load(author, bot, dry_run=True).json()
    lacks = [(each["kind"], each["name"], each["breaks"]) for each in row["lacks"]]
    assert lacks == [("provider", "acme", True), ("origin", "https://shop.example", False)]
    assert load(author, bot).is_success
    assert hub.api.get("/origins").json()["origins"] == []
    hub.api.put("/providers/acme", json=PROVIDER)
    hub.api.post("/origins", json={"origin": "https://shop.example"})
    assert load(author, bot, dry_run=True).json()[0]["lacks"] == []


def test_a_site_that_a_bot_let_in_goes_with_the_last_bot_that_lists_it(hub):
    def allowed():
        return [each["origin"] for each in hub.api.get("/origins").json()["origins"]]

    by_hand, alone, shared = (f"https://{name}.example" for name in "abc")
    hub.api.post("/origins", json={"origin": by_hand})
    publish(hub, "bot/guide", usage={"origins": [by_hand, alone, shared]})
    load(hub.api, {"name": "other", "usage": {"origins": [shared]}})
    publish(hub, "bot/guide", usage={})
    assert allowed() == [by_hand, shared]
    hub.api.delete("/definitions/bot/other")
    assert allowed() == [by_hand]


def test_a_draft_is_discarded_and_a_version_like_the_live_one_says_so(hub):
    publish(hub, "bot/guide", title="Second")
    publish(hub, "bot/guide", title="")
    assert [each["same_as_live"] for each in read(hub, "bot/guide/versions")] == [True, False, True]
    revision = edit(hub, "bot/guide", title="Unwanted")
    assert hub.api.post("/definitions/bot/guide/discard", json={"revision": revision - 1}).status_code == 409
    discarded = hub.api.post("/definitions/bot/guide/discard", json={"revision": revision}).json()
    assert (discarded["changed"], discarded["version"]) == (False, 3)
