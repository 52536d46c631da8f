"""Attaching files in a real browser, and copying replies and code."""

import hashlib
import io
import random
import re

from PIL import Image
from playwright.sync_api import expect

from e2e.chat_pages import assert_accessible, box, chat_example, declare, shows, visit
from e2e.controls import button, press, say
from tests.manual import example
from tests.provider import call

TABLE = b"city,sum\n" + b"".join(b"c%d,%d\n" % (n, n) for n in range(50_000))
COMMANDS = """() => {
  window.received = [];
  window.remember = async (file) => {
    const hash = new Uint8Array(await crypto.subtle.digest("SHA-256", await file.arrayBuffer()));
    const hex = [...hash].map((n) => n.toString(16).padStart(2, 0)).join("");
    received.push([file instanceof File, file.name, file.type, hex]);
  };
  const properties = { file: { type: "string", format: "binary" }, rows: { type: "array" } };
  // As zod's z.file() does, this validates a File and describes it as binary text.
  const input = { "~standard": {
    validate: (value) => (value.file instanceof File ? { value } : { issues: [{ message: "No file." }] }),
    jsonSchema: { input: () => ({ properties }) },
  } };
  const run = ({ file, rows }) => remember(file).then(() => rows.length);
  app.command({ name: "keep", description: "Keep.", input, run });
}"""
TRANSFER = """([type, name, text]) => {
  const data = new DataTransfer();
  name ? data.items.add(new File([text], name)) : data.setData("text/plain", text);
  const options = { bubbles: true, cancelable: true, composed: true, clipboardData: data, dataTransfer: data };
  const target = document.querySelector("tabwire-chat").shadowRoot.querySelector("textarea");
  target.dispatchEvent(new (type === "paste" ? ClipboardEvent : DragEvent)(type, options));
}"""


def strictly(page, site, hub):
    allowed = chat_example("text", "script-src", hub=hub).replace("\n", " ").replace("script-src", "script-src 'self'")
    site.headers["content-security-policy"] = (
        f"default-src 'none'; img-src 'self'; require-trusted-types-for 'script'; trusted-types 'none'; {allowed}"
    )
    page.add_init_script("breaches = []; addEventListener('securitypolicyviolation', (e) => breaches.push(e.sample))")


def attach(page, files):
    with page.expect_file_chooser() as chooser:
        button(page, "Attach").click()
    chooser.value.set_files([{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()])


def noise():
    Image.frombytes("RGB", (600, 400), random.Random(1).randbytes(720_000)).save(out := io.BytesIO(), "PNG")
    return out.getvalue()


def test_files_reach_the_model_and_a_command_across_a_reload_and_a_restart(page, site, hub, provider):
    def keep(request):
        file = re.search(r'"photo.png". The file itself is "(handle:\w+)"', request.last_text)[1]
        return call("keep", file=file, rows=re.search(r'"(handle:\w+)" is a list', request.last_text)[1])

    provider.script(keep, "Kept.")
    strictly(page, site, hub)
    visit(page, site, hub)
    attach(page, {"photo.png": (photo := noise()), "sales.csv": TABLE})
    expect(page.locator("[data-status=ready]")).to_have_count(2)
    page.reload()
    page.evaluate(COMMANDS)
    expect(page.locator(".draft-files")).to_contain_text("Rows: 50,000")
    expect(page.locator(".draft-files canvas")).to_be_visible()
    button(page, "Send").click()
    expect(page.locator(".card")).to_contain_text("sales.csv: 50,000 items")
    assert len(provider.requests[0].images) == 1

    hub.restart()
    page.reload()
    page.evaluate(COMMANDS)
    page.locator(".card summary", has_text="photo.png").click()
    expect(page.locator(".card canvas")).to_be_visible()
    press(page, "Approve")
    shows(page, "Kept.")
    assert page.evaluate("received") == [[True, "photo.png", "image/png", hashlib.sha256(photo).hexdigest()]]
    assert provider.requests[1].results == ["50000"]
    expect(page.locator(".sent-files canvas")).to_be_visible()
    with page.expect_download() as download:
        press(page, "Download sales.csv")
    assert download.value.path().read_bytes() == TABLE
    assert page.evaluate("breaches") == []
    assert_accessible(page)


def test_a_form_offers_the_attached_files_and_a_macro_does_not_keep_one(page, site, hub, provider):
    visit(page, site, hub)
    takes_file = {"properties": {"file": {"type": "string", "format": "binary"}}, "required": ["file"]}
    declare(page, "keep", "async ({ file }) => given.push(await file.text())", input=takes_file)
    box(page).fill("/keep")
    box(page).press("Enter")
    expect(page.get_by_text("Attach a file first")).to_be_visible()
    attach(page, {"a.txt": b"Ant", "b.txt": b"Bee"})
    page.get_by_role("combobox", name="File").select_option("a.txt")
    press(page, "Run")
    press(page, "Approve")
    page.wait_for_function("given.join() === 'Ant'")

    provider.script(
        lambda request: call("keep", file=re.search(r'a.txt". The file itself is "(.+?)"', request.last_text)[1])
    )
    say(page, "Keep it")
    press(page, "Edit")
    press(page, "Replace")
    page.get_by_role("combobox", name="File").select_option("b.txt")
    press(page, "Approve")
    page.wait_for_function("given.join() === 'Ant,Bee'")
    press(page, "Save as macro")
    page.keyboard.type("Keep")
    page.keyboard.press("Enter")
    shows(page, "which a macro cannot keep")


def test_pasting_dropping_and_refusals_keep_the_draft(page, site, hub, provider):
    visit(page, site, hub)
    box(page).fill("What are these?")
    attach(page, {"setup.exe": b"MZ\0\0"})
    expect(page.get_by_role("alert")).to_contain_text("setup.exe is a kind of file that cannot be read")
    box(page).press("Enter")
    press(page, "Remove setup.exe")
    attach(page, {f"{number}.txt": b"x" for number in range(11)})
    expect(page.get_by_role("alert")).to_contain_text("at most 10 files")
    expect(box(page)).to_have_value("What are these?")
    for number in range(1, 11):
        press(page, f"Remove {number}.txt")

    hub.stop()
    page.evaluate(TRANSFER, ["dragover", "dropped.md", "From a drop"])
    expect(page.get_by_text("Drop files to attach them")).to_be_visible()
    page.evaluate(TRANSFER, ["drop", "dropped.md", "From a drop"])
    page.evaluate(TRANSFER, ["paste", "pasted.md", "From a paste"])
    page.evaluate(TRANSFER, ["paste", None, "Long. " * 30_000])
    expect(page.get_by_role("progressbar", name="Uploading Pasted text.txt")).to_be_visible()
    box(page).press("Enter")
    hub.restart()
    shows(page, "Done.")
    [request] = provider.requests
    for part in ("What are these?", '"0.txt"', "From a drop", "From a paste", "180,000 characters"):
        assert part in request.last_text
    expect(box(page)).to_have_value("")
    expect(page.locator(".draft-files")).to_have_count(0)


def test_the_manuals_command_and_headless_chat_pass_a_file(page, site, hub, provider):
    site.files["/"] = f"""<script type="module">
      import {{ connect }} from "{hub.url}/sdk/tabwire.js";
      import {{ createChat }} from "{hub.url}/sdk/headless.js";
      const app = connect({{ name: "drive" }}), chat = (window.chat = createChat());
      const store = async (file) => (window.stored = await file.text());
      const picker = {{ files: [new File(["Hello"], "a.txt")] }};
      {example("docs/attachments.md", "js", "app.command", hub=hub)}
      {example("docs/attachments.md", "js", "chat.attach", hub=hub)}
      chat.subscribe(({{ waiting }}) => waiting[0] && chat.approve(waiting[0].id));</script>"""
    provider.script(lambda request: call("save_receipt", file=re.search(r"handle:\w+", request.last_text)[0]))
    page.goto(site.origin())
    page.wait_for_function("window.stored === 'Hello'")
    assert page.evaluate("chat.state.messages[0].attachments[0].kind") == "text"
    failure = page.evaluate("""() => {
      const attaching = chat.attach(new File([], "b.txt")).catch((error) => error.key);
      chat.send("And this.");
      return attaching;
    }""")
    assert failure == "attachment.empty"
    page.wait_for_function("chat.state.messages.at(-1).error === 'Not sent. b.txt is empty.'")


def test_a_reply_and_its_code_can_be_copied_and_code_is_highlighted_on_demand(page, site, hub, provider):
    code = 'def greet():\n    return "<img src=x>"  # Hi'
    provider.script("Plain.", reply := f"Try **this**:\n\n```python\n{code}\n```\n\n```constructor\nx\n```")
    strictly(page, site, hub)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    loaded = []
    page.on("request", lambda request: "highlight" in request.url and loaded.append(request.url))
    visit(page, site, hub)
    say(page, "One")
    expect(button(page, "Copy")).to_be_visible()
    assert loaded == []
    say(page, "Two")
    expect(page.locator("[data-token~=keyword]")).to_have_text(["def", "return"])
    hub.restart()
    page.reload()
    expect(button(page, "Copy")).to_have_count(4)
    button(page, "Copy").nth(1).click()
    expect(page.get_by_text("Copied")).to_be_attached()
    assert page.evaluate("navigator.clipboard.readText()") == code
    page.evaluate("navigator.clipboard.writeText = undefined")  # As on a page that is not served over HTTPS.
    button(page, "Copy").last.click()
    assert page.evaluate("navigator.clipboard.readText()") == reply
    assert page.evaluate("breaches") == []
    assert_accessible(page)
