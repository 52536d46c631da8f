"""The WebMCP bridge, in a browser that has WebMCP and in one that has none, on pages in each style that is in use."""

import pytest
from playwright.sync_api import expect

from e2e.controls import press, say
from e2e.sdk_pages import bundled
from e2e.webmcp_pages import CLIENT, SHOP, Owner, outcome
from tests.manual import example
from tests.provider import call

CURRENT = """<script>
  const context = document.modelContext, lamp = new AbortController();
  const text = (text) => [{ type: "text", text }];
  const inputSchema = { type: "object", properties: { n: { type: "integer" } }, required: ["n"] };
  context.registerTool({ name: "double", description: "Twice n.", inputSchema, execute: ({ n }) => ({ n: 2 * n }) });
  context.registerTool({ name: "crash", description: "Throws.", execute() { throw new Error("No such pizza"); } });
  context.registerTool({ name: "refuse", description: "Fails.",
    execute: () => ({ isError: true, content: text("Sold out") }) });
  context.registerTool({ name: "light", description: "Works once.", async execute() {
    lamp.abort();
    await context.registerTool({ name: "look", description: "Needs light.", execute: () => "An owl" });
    return { content: text("Lit") };
  } }, { signal: lamp.signal }).catch(() => {});
</script>"""

OLDER = """<script>
  const context = navigator.modelContext;
  const tool = (name, execute) => ({ name, description: name, inputSchema: { type: "object" }, execute });
  const sent = { type: "text", text: "Sent." };
  const png = (data) => ({ type: "image", mimeType: "image/png", data });
  context.provideContext({ tools: [
    tool("confirm", (_, agent) =>
      agent.requestUserInteraction(async () => ({ content: [sent], structuredContent: { ok: true } }))),
    tool("photo", () => ({ content: [png("AAAA"), png("BBBB")] })),
    tool("drop", () => context.unregisterTool("photo")),
    tool("replace", () => context.provideContext({ tools: [tool("clear", () => context.clearContext())] })),
  ] });
  context.registerTool(tool("brief", () => {})).unregister();
</script>"""

HOME_MADE = """{ tools: new Map(), registerTool(tool) { this.tools.set(tool.name, tool); },
  listTools() { return [...this.tools.values()]
    .map(({ name, inputSchema }) => ({ name, inputSchema: JSON.stringify(inputSchema) })); },
  callTool(call) { return this.tools.get(call.name).execute(call.arguments); } }"""
POLYFILLS = {
    "published": (CLIENT / "node_modules/@mcp-b/webmcp-polyfill/dist/index.iife.js").read_text(),
    "assigned": f"navigator.modelContext = {HOME_MADE};",
    "defined": f"Object.defineProperty(document, 'modelContext', {{ configurable: true, value: {HOME_MADE} }});",
}
BESIDE_A_POLYFILL = """<script src="/polyfill.js"></script>%s<script>
  window.runs = 0;
  (%s).registerTool({ name: "count", description: "Counts.", inputSchema: { type: "object" },
    execute: ({ by }) => ({ content: [{ type: "text", text: `Now ${(runs += by)}` }] }) });
</script><form toolname="greet" tooldescription="Greets." toolautosubmit
  onsubmit="event.preventDefault(); event.respondWith(`Hello ${++runs}`)"></form>"""

EVERY_INPUT = """<form toolname="book" tooldescription="Book a room." toolautosubmit>
  <label>Your name <input name="name" required minlength="2"></label>
  <input name="mail" type="email"><input name="phone" type="tel" pattern="[0-9]+"><input name="site" type="url">
  <input name="pin" type="password"><input name="elements" type="search"><textarea name="note"></textarea>
  <input name="nights" type="number" min="1" max="9" toolparamdescription="How long">
  <input name="budget" type="number" step="0.01"><input name="heat" type="range" min="10" max="30" step="5">
  <input name="day" type="date"><input name="at" type="time"><input name="wake" type="datetime-local">
  <input name="month" type="month"><input name="week" type="week"><input name="wall" type="color">
  <input name="cot" type="hidden" value="0"><input name="cot" type="checkbox">
  <input name="news" type="checkbox" checked>
  <fieldset><legend>Meals</legend><input name="meals" type="checkbox" value="lunch" checked>
    <input name="meals" type="checkbox" value="dinner"></fieldset>
  <label><input name="bed" type="radio" value="1" checked> Single</label>
  <label><input name="bed" type="radio" value="2"> Double</label>
  <select name="floor" required><option value="">Choose<option>low<option>high<option disabled>roof</select>
  <select name="views" multiple><option>sea<option>hill<option selected>yard</select>
  <input name="guest[]"><input name="guest[]">
  <input name="csrf" type="hidden" value="x"><input name="plan" type="hidden" toolparamdescription="Rate plan">
  <input name="fixed" readonly value="y"><input name="off" disabled><input name="passport" type="file">
  <button name="action" value="book">Book</button>
</form><script>
  document.forms[0].addEventListener("submit", (event) => {
    event.preventDefault();
    const sent = [...new FormData(event.target, event.submitter)].filter(([name]) => name !== "passport");
    if (event.agentInvoked) event.respondWith(Promise.resolve(sent.map((pair) => pair.join("="))));
  });
</script>"""

ATTENDED = """<form toolname="pay" tooldescription="Pay."><input name="sum" type="number">
  <button>Pay</button><button type="reset">Clear</button></form><script>
  window.heard = [];
  for (const type of ["toolactivated", "toolcancel"]) addEventListener(type, (event) => heard.push(type));
  document.forms[0].onsubmit = (event) => {
    event.preventDefault();
    const sum = event.target.sum.valueAsNumber;
    event.respondWith(sum > 9 ? Promise.reject(new Error("Card declined")) : `Paid ${sum}`);
  };
</script>"""

REACT = """
import { createElement as h, useState } from "react";
import { createRoot } from "react-dom/client";
function Order() {
  const [order, setOrder] = useState({ name: "", size: "s", gift: false });
  const bind = (name, key = "value") =>
    ({ name, [key]: order[name], onChange: ({ target }) => setOrder({ ...order, [name]: target[key] }) });
  const onSubmit = (event) => { event.preventDefault(); event.nativeEvent.respondWith(order); };
  return h("form", { toolname: "order", tooldescription: "Order.", toolautosubmit: "", onSubmit },
    h("input", bind("name")), h("input", { type: "checkbox", ...bind("gift", "checked") }),
    h("select", bind("size"), h("option", null, "s"), h("option", null, "l")));
}
window.show = (shadow) => {
  const host = document.body.appendChild(document.createElement("div"));
  window.root = createRoot(shadow ? host.attachShadow({ mode: "open" }) : host);
  root.render(h(Order));
};"""


# For what the browser's own WebMCP has no part in.
in_one_browser = pytest.mark.parametrize("native", [False], ids=["without"], indirect=True, scope="module")


@pytest.fixture(scope="module", params=[False, True], ids=["without", "with"])
def native(request):
    return request.param


@pytest.fixture(scope="module")
def browser(playwright, launch_options, native):
    args = [*launch_options["args"], f"--{'enable' if native else 'disable'}-features=WebMCP"]
    with playwright.chromium.launch(**launch_options | {"args": args}) as chromium:
        yield chromium


@pytest.fixture
def bridge(hub):
    return f'<script src="{hub.url}/sdk/webmcp.js"></script>'


@pytest.fixture
def owner(hub, open_tab):
    return Owner(open_tab(hub, origin=None, token=hub.owner_token))


@pytest.fixture
def visit(page, site):
    def go(html):
        site.files["/"] = f"<!doctype html>{html}"
        page.goto(site.origin())

    return go


def test_one_turn_goes_through_a_get_form_and_a_post_form_with_each_pages_tools(page, site, hub, provider, bridge):
    chat = f'<script type="module" src="{hub.url}/sdk/chat.js"></script><tabwire-chat></tabwire-chat>'
    site.files |= {path: text if path.endswith(".js") else bridge + text + chat for path, text in SHOP.items()}
    provider.script(call("search", q="copper"), call("list_results"), call("order", submit=2), "Ordered.")
    page.goto(site.origin())
    expect(page.get_by_text("Connected to Kettles")).to_be_visible()
    say(page, "Order two copper kettles")
    for title in ("Search", "List results", "Order"):
        expect(page.get_by_role("group").filter(has_text=title).last).to_contain_text("Approve")
        press(page, "Approve")
    expect(page.get_by_role("log")).to_contain_text("Ordered.")
    expect(page.locator(".call-status")).to_have_text(["Done"] * 3)
    first, second, third, last = provider.requests
    assert "order" not in first.tools and {"order", "list_results"} <= set(second.tools)
    assert "copper kettle" in third.results[0] and "K-17" in last.text
    assert [path for path in site.requested if path.startswith(("/results?", "/thanks"))] == [
        "/results?q=copper",
        "/thanks",
    ]


def test_imperative_tools_are_validated_keep_their_errors_and_come_and_go(page, visit, bridge, owner, native):
    visit(bridge + CURRENT)
    assert page.evaluate("'ModelContext' in window") == native
    owner.commands("double", "crash", "refuse", "light")
    assert owner.app["name"] == "localhost"
    assert owner.run("double", n=4) == ("ok", {"n": 8})
    status, message = outcome(owner.ask("double", n="many")())
    assert status != "ok" and "integer" in message
    assert owner.run("crash") == ("error", "No such pizza")
    assert owner.run("refuse") == ("error", "Sold out")
    assert owner.run("light") == ("ok", "Lit")
    owner.commands("double", "crash", "refuse", "look")
    assert owner.run("look") == ("ok", "An owl")

    visit(bridge + OLDER)
    owner.commands("confirm", "photo", "drop", "replace")
    confirmed = owner.begin("confirm")()
    assert (confirmed["result"], confirmed["message"]) == ({"ok": True}, "Sent.")
    image = {"type": "image", "media_type": "image/png"}
    assert owner.run("photo") == ("ok", {**image, "data": "AAAA", "more": [{**image, "data": "BBBB"}]})
    owner.run("drop")
    owner.commands("confirm", "drop", "replace")
    owner.run("replace")
    owner.commands("clear")
    owner.run("clear")
    owner.commands()


def test_a_pages_own_polyfill_may_load_before_or_after_the_bridge(page, site, visit, bridge, owner):
    for kind, script in POLYFILLS.items():
        site.files["/polyfill.js"] = script
        context = "navigator.modelContext" if kind == "assigned" else "document.modelContext"
        for place in ("first", "between", "last"):
            tag = bridge.replace("<script", f'<script data-app="{kind} {place}"')
            html = BESIDE_A_POLYFILL % (tag * (place == "between"), context)
            visit(tag * (place == "first") + html + tag * (place == "last"))
            owner.commands("count", "greet", app=f"{kind} {place}")
            assert (owner.run("count", by=2), owner.run("greet")) == (("ok", "Now 2"), ("ok", "Hello 3")), (kind, place)


@in_one_browser
def test_every_kind_of_input_is_described_checked_and_filled_in(visit, bridge, owner):
    visit(bridge + EVERY_INPUT)
    schema = owner.commands("book")["book"]["input"]
    fields = schema["properties"]
    assert schema["required"] == ["name", "floor"]
    assert fields["name"] == {"type": "string", "minLength": 2, "description": "Your name"}
    assert fields["nights"] == {"type": "integer", "minimum": 1, "maximum": 9, "description": "How long"}
    assert fields["bed"] == {"type": "string", "enum": ["1", "2"], "description": '"1": Single; "2": Double'}
    assert (fields["floor"]["enum"], fields["meals"]["description"]) == (["low", "high"], "Meals")

    plain = {"name": "Zoë <b>", "mail": "z@shop.test", "phone": "123", "site": "https://shop.test/", "pin": "0000"}
    plain |= {"elements": "e", "note": "Quiet", "nights": 3, "budget": 19.99, "heat": 25, "day": "2030-02-28"}
    plain |= {"at": "09:30", "wake": "2030-03-01T07:00", "month": "2030-02", "week": "2030-W09", "wall": "#00ff00"}
    plain |= {"bed": "2", "floor": "high", "plan": "flex"}
    others = {"cot": True, "news": False, "meals": ["dinner"], "views": ["sea", "hill"], "guest[]": ["Al", "Bo"]}
    assert set(fields) == set(plain | others)
    status, sent = owner.run("book", **plain, **others)
    rest = ["cot=0", "cot=on", "meals=dinner", "views=sea", "views=hill", "guest[]=Al", "guest[]=Bo"]
    rest += ["csrf=x", "fixed=y", "action=book"]
    assert (status, sorted(sent)) == ("ok", sorted([*(f"{name}={value}" for name, value in plain.items()), *rest]))

    least = {"name": "Al", "floor": "low"}
    for wrong in ({"floor": "roof"}, {"phone": "12a"}, {"at": "9pm"}, {"csrf": "z"}):
        assert owner.ask("book", **least | wrong)()["status"] != "ok"
    for wrong, words in ({"day": "2030-02-30"}, "day cannot hold"), ({"mail": "nobody"}, "not submitted. mail:"):
        status, message = owner.run("book", **least | wrong)
        assert status == "error" and words in message


def test_a_form_without_autosubmit_waits_for_the_person(page, visit, bridge, owner):
    visit(bridge + ATTENDED)
    owner.commands("pay")
    declined, reset = ("error", "Card declined"), ("error", "The form was reset before it was submitted.")
    for sum, button, expected in (5, "Pay", ("ok", "Paid 5")), (50, "Pay", declined), (7, "Clear", reset):
        page.evaluate("heard = []")
        ended = owner.begin("pay", sum=sum)
        page.wait_for_function("heard.length")
        expect(page.get_by_role("button", name="Pay")).to_be_focused()
        expect(page.get_by_role("spinbutton")).to_have_value(str(sum))
        press(page, button)
        assert outcome(ended()) == expected
    assert page.evaluate("heard") == ["toolactivated", "toolcancel"]


@in_one_browser
def test_a_form_that_navigates_from_its_own_script_counts_as_done(page, site, visit, bridge, owner):
    site.files["/thanks"] = bridge + SHOP["/thanks"]
    for leave in ("this.submit()", "event.respondWith(new Promise(() => (location = '/thanks')))"):
        handler = f"event.preventDefault(); {leave}"
        visit(
            f'{bridge}<form action="/thanks" toolname="go" tooldescription="Go." toolautosubmit onsubmit="{handler}">'
        )
        owner.commands("go")
        assert owner.run("go")[0] == "ok"
        owner.commands()
        assert owner.detail["state"]["page"] == {
            "path": "/thanks",
            "title": "Thank you",
            "data": {"orderNumber": "K-17"},
        }


@in_one_browser
def test_a_tool_that_returns_and_then_navigates_ends_on_the_next_page(site, visit, bridge, owner):
    site.files["/thanks"] = bridge + SHOP["/thanks"]
    for leave in ("location = '/thanks'", "setTimeout(() => (location = '/thanks'), 100)"):
        tool = f"{{ name: 'go', description: 'Go.', execute() {{ {leave}; return 'Going'; }} }}"
        visit(f"{bridge}<script>document.modelContext.registerTool({tool})</script>")
        owner.commands("go")
        assert owner.run("go") == ("ok", "Going")
        assert owner.tab.request("describe", app=owner.app["id"])["page_title"] == "Thank you"


@in_one_browser
def test_a_react_form_that_comes_late_holds_the_arguments_in_its_state(page, site, visit, bridge, owner):
    site.files["/app.js"] = bundled(REACT)
    visit(f'{bridge}<script src="/app.js"></script>')
    for shadow in (False, True):
        owner.commands()
        page.evaluate("show", shadow)
        owner.commands("order")
        assert owner.run("order", name="Al", size="l", gift=True) == ("ok", {"name": "Al", "size": "l", "gift": True})
        page.evaluate("root.unmount()")
    owner.commands()


@in_one_browser
def test_the_manuals_page_works_on_plain_http(page, site, hub, owner):
    hub.run(lambda inner: inner.origins.allow(site.origin("shop.test")))
    site.files["/"] = example("docs/webmcp.md", "html", "toolname", hub=hub)
    page.goto(site.origin("shop.test"))
    owner.commands("add_item", "list_items", app="shopping")
    assert owner.run("add_item", item="Tea") == ("ok", "Added.")
    assert owner.run("list_items") == ("ok", ["Tea"])


def test_commands_reach_the_browsers_agent_only_by_opting_in_and_never_loop_back(page, visit, hub, bridge, owner):
    offering = example("docs/webmcp.md", "html", "webmcp: true", hub=hub)
    names = "document.modelContext.getTools().then((tools) => tools.map(({ name }) => name))"
    visit(bridge + offering.replace("webmcp: true", ""))
    owner.commands("add", app="counter")
    assert page.evaluate(names) == []

    own = "<script>document.modelContext.registerTool({ name: 'own', description: 'Own.', execute() {} })</script>"
    visit(bridge + own + offering.replace("app.command(", "window.withdraw = app.command("))
    owner.commands("own", app="localhost")
    run = """document.modelContext.getTools().then((tools) =>
        document.modelContext.executeTool(tools.find(({ name }) => name === "add"), { n: 3 }))"""
    assert page.evaluate(run) == '{"count":3}'
    owner.commands("own", app="localhost")
    page.evaluate("withdraw()")
    assert page.evaluate(names) == ["own"]
