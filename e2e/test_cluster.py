"""Two users of a host application, on two nodes behind nginx under a path prefix."""

import signal

import httpx2
from playwright.sync_api import expect

from e2e.host_app import SECRET, create_host
from tests.hubs import eventually, hosting
from tests.provider import call
from tests.servers import Nginx, Redis, cluster_env, free_port


def test_users_are_apart_and_a_turn_outlives_its_node(browser, postgres, spawn_hub, provider, cleanup, tmp_path):
    ports, host_port, host = [free_port(), free_port()], free_port(), create_host(token_seconds=20)
    nginx = cleanup.enter_context(Nginx(ports, host_port))
    site = f"http://shop.test:{nginx.port}"
    env = cluster_env(postgres, cleanup.enter_context(Redis()))
    env |= {"TABWIRE_JWT__SECRET": SECRET, "TABWIRE_PUBLIC_URL": f"{site}/tabwire", "TABWIRE_LOG_LEVEL": "info"}
    nodes = [spawn_hub(wire="openai", env=env, port=port, data=tmp_path / str(port)) for port in ports]
    cleanup.enter_context(hosting(host, host_port))

    first, second = (cleanup.enter_context(browser.new_context()).new_page() for _ in range(2))
    for page, user in ((first, "first"), (second, "second")):
        page.goto(f"{site}/login/{user}")
        page.get_by_role("textbox", name="Message").fill(f"Pay for {user}")

    # The refused call leaves a line in the log of the node that holds the conversation.
    provider.script(call("refused"), call("pay", amount=5), "Second is done.", "First has paid.")
    first.get_by_role("button", name="Send").click()
    expect(first.get_by_role("button", name="Approve")).to_be_visible()
    second.get_by_role("button", name="Send").click()
    expect(second.get_by_text("Second is done.")).to_be_visible()
    expect(second.get_by_role("button", name="Approve")).to_have_count(0)
    for page, user in ((first, "first"), (second, "second")):
        seen = page.evaluate(
            """async () => {
              const headers = { authorization: `Bearer ${await (await fetch("/token")).text()}` };
              const get = async (path) => (await fetch(`/tabwire/api/${path}`, { headers })).json();
              return [(await get("apps")).length, (await get("conversations")).map(({ title }) => title)];
            }"""
        )
        assert seen == [1, [f"Pay for {user}"]]

    holder = eventually(lambda: next((node for node in nodes if "ended: error" in node.log.read_text()), None))
    holder.stop(signal.SIGKILL)

    def approve():
        """A click before the page has reconnected leaves the card open, so the person clicks again."""
        first.get_by_role("button", name="Approve").evaluate_all("(buttons) => buttons[0]?.click()")
        first.wait_for_timeout(200)
        return first.get_by_text("First has paid.").is_visible()

    eventually(approve)
    expect(first.locator("output")).to_have_text("5")
    expect(second.locator("output")).to_have_text("0")
    [survivor] = [node for node in nodes if node is not holder]
    assert httpx2.get(f"{survivor.url}/readyz").status_code == 200
    assert survivor.log.read_text().count("command:account/pay ended: ok") == 1
