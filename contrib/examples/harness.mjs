#!/usr/bin/env node
// Runs each argument as a shell command in one sandbox, and allows a host only if its name ends in .test.
//
//     node harness.mjs 'echo hi >/tmp/x' 'cat /tmp/x'

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const flags = ["--ask", "--timeout=10m", "--serve", "--control-fd=3"];
const cordon = spawn(process.env.CORDON ?? "cordon", flags, { stdio: ["ignore", "ignore", "inherit", "pipe"] });
const socket = cordon.stdio[3];
const lines = createInterface({ input: socket })[Symbol.asyncIterator]();

/** @param {object} message */
function send(message) {
  socket.write(JSON.stringify(message) + "\n");
}

/**
 * Node can't send descriptors, so the output comes back as messages.
 * @param {string[]} argv
 * @returns {Promise<number>}
 */
async function run(argv) {
  send({ type: "spawn", id: 1, argv, capture: true });
  for (let line; !(line = await lines.next()).done; ) {
    const message = JSON.parse(line.value);
    if (message.type === "output") {
      const bytes = typeof message.data === "string" ? message.data : Buffer.from(message.data.base64, "base64");
      (message.fd === 1 ? process.stdout : process.stderr).write(bytes);
    } else if (message.type === "question") {
      const allow = message.host.endsWith(".test");
      const reason = allow ? "" : "this harness allows only .test";
      send({ type: "answer", id: message.id, allow, remember: true, reason });
    } else if (message.type === "event" && message.action === "deny") {
      console.log("refused", message.target);
    } else if (message.type === "exited") {
      return message.status;
    } else if (message.type === "error") {
      throw new Error(message.message);
    }
  }
  throw new Error("the sandbox has ended");
}

send({ type: "subscribe", refusals: true });
for (const line of process.argv.slice(2)) console.log("status", await run(["sh", "-c", line]));
socket.end();
