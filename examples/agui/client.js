// Ask a running `baton serve` for a draft through @ag-ui/client, then decide on it.
//
//   npm install
//   BATON_TOKEN=... node client.js http://127.0.0.1:8000 "Look at SITE and draft a note to ADDRESS"

import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import { HttpAgent } from "@ag-ui/client";

const [url, request] = process.argv.slice(2);
const agent = new HttpAgent({
  url: `${url}/agui`,
  headers: { Authorization: `Bearer ${process.env.BATON_TOKEN}` },
  initialMessages: [{ id: randomUUID(), role: "user", content: request }],
});

// The client resolves after RUN_ERROR and after a stream that was cut off, so look for RUN_FINISHED.
async function run(resume) {
  let failure = "The stream ended before the run did.";
  await agent.runAgent(
    { resume },
    {
      onStepStartedEvent: ({ event }) => console.error(`step: ${event.stepName}`),
      onSubagentStartedEvent: ({ event }) => console.error(`subagent: ${event.name}`),
      onTextMessageEndEvent: ({ textMessageBuffer }) => console.log(`${textMessageBuffer}\n`),
      onRunErrorEvent: ({ event }) => void (failure = event.message),
      onCustomEvent: ({ event }) => console.error(`${event.name}: ${event.value.doing}`),
      onRunFinishedEvent: ({ event }) => {
        failure = null;
        // A page would make a button of each, which sends the command as the person's next message.
        for (const command of event.result.suggestions) console.error(`suggestion: ${command}`);
      },
    },
  );
  if (failure) {
    console.error(failure);
    process.exit(1);
  }
}

const terminal = createInterface({ input: process.stdin });
const lines = terminal[Symbol.asyncIterator]();

async function answer({ id, message }) {
  console.log(`${message}\nType approve or reject. Anything else leaves it waiting.`);
  const { value } = await lines.next();
  return ["approve", "reject"].includes(value)
    ? { interruptId: id, status: "resolved", payload: { approved: value === "approve" } }
    : { interruptId: id, status: "cancelled" };
}

await run();
while (agent.pendingInterrupts.length > 0) {
  const resume = [];
  for (const interrupt of agent.pendingInterrupts) resume.push(await answer(interrupt));
  await run(resume);
}
terminal.close();
