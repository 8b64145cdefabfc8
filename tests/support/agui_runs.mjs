// Runs @ag-ui/client for a test: each line on stdin is a run, and each line on stdout what came of it.

import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const { HttpAgent } = createRequire(new URL("../../examples/agui/", import.meta.url))("@ag-ui/client");
const agents = new Map();

for await (const line of createInterface({ input: process.stdin })) {
  const { url, headers, threadId, message, resume } = JSON.parse(line);
  if (!agents.has(threadId)) agents.set(threadId, new HttpAgent({ url, headers, threadId }));
  const agent = agents.get(threadId);
  if (message) agent.addMessage({ id: `message-${agent.messages.length}`, role: "user", content: message });
  const events = [];
  await agent.runAgent({ resume }, { onEvent: ({ event }) => void events.push(event) });
  console.log(JSON.stringify({ events, messages: agent.messages, pending: agent.pendingInterrupts }));
}
