/** Settings > MCP: the line that connects an agent. */

import { useState } from "preact/hooks";
import type { McpSetup } from "../../api-types";
import {
  api,
  attempt,
  Button,
  type Contribution,
  DefinitionPicker,
  Loaded,
  Section,
  Snippet,
  useQuery,
} from "../../kit";

/** Windows shells know only double quotes, inside which other shells would expand a dollar sign. */
function quoted(word: string): string {
  if (/^[\w./:=@-]+$/.test(word)) return word;
  return /^[a-z]:\\/i.test(word) ? `"${word}"` : `'${word.replaceAll("'", `'\\''`)}'`;
}

function Local({ words }: { words: string[] }) {
  const [command, ...args] = words;
  return (
    <Section title="On this machine" hint="There is no token to paste, and the hub may start later or restart.">
      <p>For Claude Code, run:</p>
      <Snippet label="Command" text={`claude mcp add tabwire -- ${words.map(quoted).join(" ")}`} />
      <p>For Claude Desktop and others, add this to their configuration:</p>
      <Snippet label="Configuration" text={JSON.stringify({ mcpServers: { tabwire: { command, args } } })} />
    </Section>
  );
}

function Remote({ url, bot }: { url: string; bot?: string }) {
  const [secret, setSecret] = useState<string>();
  async function create() {
    const taken = (await api("GET /tokens")).map(({ name }) => name);
    let name = "MCP client";
    for (let number = 2; taken.includes(name); number++) name = `MCP client ${number}`;
    setSecret((await api("POST /tokens", { body: { name, scopes: ["call"], bot } })).secret);
  }
  const header = `--header "Authorization: Bearer ${secret ?? "TOKEN"}"`;
  return (
    <Section
      title="Over HTTP"
      hint={secret ? "Copy it now: the token is shown this once." : "The client needs a token that may call commands."}
      actions={!secret && <Button onClick={() => attempt(create)}>Create a token</Button>}
    >
      <Snippet label="HTTP command" text={`claude mcp add --transport http tabwire ${quoted(url)} ${header}`} />
    </Section>
  );
}

function Setup({ url, command }: McpSetup) {
  const [bot, setBot] = useState<string>();
  return (
    <>
      <Section
        title="Use your open apps from any agent"
        hint="An MCP client can run your apps' commands. You approve each call here or in the app's chat."
      >
        <DefinitionPicker
          kind="bot"
          label="Limit it to a bot"
          hint="It then gets only the commands that the bot binds, with the bot's overrides."
          value={bot}
          onChange={setBot}
        />
      </Section>
      {command && <Local words={bot ? [...command, "--bot", bot] : command} />}
      <Remote key={bot} url={url} bot={bot} />
    </>
  );
}

function Mcp() {
  return <Loaded query={useQuery(() => api("GET /mcp"), [])}>{(setup) => <Setup {...setup} />}</Loaded>;
}

export default { settings: [{ id: "mcp", title: "MCP", order: 40, view: Mcp }] } satisfies Contribution;
