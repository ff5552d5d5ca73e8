// An editor made of the official SDK. official_client.rs has the model's side of the conversation.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Readable, Writable } from "node:stream";
import { PROTOCOL_VERSION, client, methods, ndJsonStream } from "@agentclientprotocol/sdk";

const [baton, cwd] = process.argv.slice(1);
const { initialize, session } = methods.agent;
let updates = [];

const all = (kind) => updates.filter((update) => update.sessionUpdate === kind);
const said = (kind = "agent_message_chunk") => all(kind).map((chunk) => chunk.content.text).join("");

function card(title) {
  const first = all("tool_call").find((call) => call.title.startsWith(title));
  return Object.assign({}, first, ...all("tool_call_update").filter((it) => it.toolCallId === first?.toolCallId));
}

// The SDK may hand over a response before the notifications that came just ahead of it.
async function until(holds) {
  while (!holds()) await new Promise((resolve) => setTimeout(resolve, 5));
}

async function withBaton(talk) {
  const child = spawn(baton, ["acp"], { stdio: ["pipe", "pipe", "inherit"] });
  const result = await client({ name: "test" })
    .onNotification(methods.client.session.update, ({ params }) => void updates.push(params.update))
    .connectWith(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)), async (agent) => {
      const { agentCapabilities } = await agent.request(initialize, { protocolVersion: PROTOCOL_VERSION });
      assert(agentCapabilities.loadSession && agentCapabilities.promptCapabilities.embeddedContext);
      return talk(agent);
    });
  child.stdin.end();
  assert.deepEqual(await once(child, "exit"), [0, null]);
  return result;
}

async function prompt(agent, sessionId, text, ...more) {
  updates = [];
  return (await agent.request(session.prompt, { sessionId, prompt: [{ type: "text", text }, ...more] })).stopReason;
}

const sessionId = await withBaton(async (agent) => {
  const { sessionId } = await agent.request(session.new, { cwd, mcpServers: [] });
  await until(() => all("available_commands_update").length);

  const note = { type: "resource", resource: { uri: `file://${cwd}/note.txt`, text: "pears are sour" } };
  assert.equal(await prompt(agent, sessionId, "Act on", note), "end_turn");
  await until(() => said().includes("Your next message"));
  assert.match(said(), /^Grafting\..*Cider or juice\?/s);
  assert.deepEqual(card("edit").content, [{ type: "diff", path: `${cwd}/trees.txt`, oldText: "pear", newText: "plum" }]);
  assert.deepEqual(all("plan")[0].entries, [{ content: "Graft", priority: "medium", status: "completed" }]);

  const turn = prompt(agent, sessionId, "Cider");
  await until(() => card("shell").status === "in_progress");
  await agent.notify(session.cancel, { sessionId });
  assert.equal(await turn, "cancelled");

  assert.equal(await prompt(agent, sessionId, "Count instead"), "end_turn");
  await until(() => said() === "Two trees.");
  assert.equal(card("delegate").status, "completed");
  return sessionId;
});

await withBaton(async (agent) => {
  const { sessions } = await agent.request(session.list, { cwd });
  assert.deepEqual(sessions.map((it) => it.sessionId), [sessionId]);
  await assert.rejects(agent.request(session.load, { sessionId: "none", cwd, mcpServers: [] }), /no task/);

  updates = [];
  await agent.request(session.load, { sessionId, cwd, mcpServers: [] });
  await until(() => said().endsWith("Two trees."));
  assert.match(said("user_message_chunk"), /^Act on.*CiderCount instead$/s);

  assert.equal(await prompt(agent, sessionId, "/goal Grow plums --check 'grep plum trees.txt'"), "end_turn");
  await until(() => said().includes("Achieved in 1 round: Grow plums"));
  assert.equal(card("check grep").status, "completed");
  await agent.request(session.close, { sessionId });
});
