// Written by `gitmem connect`, which replaces this file when it runs again.
import { spawn } from "node:child_process";

const HOOK = __HOOK__;

// Resolves to { text, blocks }. It is empty whatever goes wrong, and the agent goes on.
function send(name, event) {
  return new Promise((resolve) => {
    const options = { cwd: event.cwd, stdio: ["pipe", "pipe", "ignore"], windowsHide: true };
    const child = spawn(HOOK[0], HOOK.slice(1), { ...options, timeout: 10000 });
    let answer = "";
    child.on("error", () => resolve("{}"));
    child.on("close", () => resolve(answer));
    child.stdout.on("data", (data) => (answer += data));
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify({ hook_event_name: name, ...event }));
  })
    .then((answer) => JSON.parse(answer) ?? {})
    .catch(() => ({}));
}

const textOf = (replies) => replies.flatMap((reply) => reply.text || []).join("\n");
