// Cline gives a hook three seconds, and has no setting for that. A memory that comes later is added
// by the next hook. An act whose check is late is put off, and its repeat gets that check's answer.
const PATIENCE = 2500;
const MOST_PUT_OFF = 3;
const ACTS = new Set(["run_commands", "editor", "apply_patch"]);
const NOT_YET =
  "Nothing ran, since gitmem is still checking this call against the project's rules. " +
  "Make exactly the same call again.";

let session = {};
let queue = Promise.resolve();
// After a check that never ended, nothing is put off until gitmem answers in time again.
let isStuck = false;
const started = new Set();
const refused = new Set();
const answered = [];
const checks = new Map();

// Events go one after another. Resolves to the reply.
function enqueue(name, event) {
  queue = queue.then(async () => {
    const reply = await send(name, event);
    if (!reply.blocks) answered.push(reply);
    return reply;
  });
  return queue;
}

// Resolves to nothing if the reply is late.
async function inTime(reply) {
  let timer;
  const late = new Promise((resolve) => (timer = setTimeout(resolve, PATIENCE)));
  return Promise.race([reply, late]).finally(() => clearTimeout(timer));
}

async function tell(...events) {
  for (const [name, event] of events) enqueue(name, event);
  await inTime(queue);
}

// Why the call must not run now, if it must not.
async function objection(event) {
  const key = JSON.stringify(event);
  const check = checks.get(key) ?? { reply: enqueue("PreToolUse", event), putOff: 0 };
  checks.delete(key);
  const reply = await inTime(check.reply);
  if (reply) {
    if (!check.putOff) isStuck = false;
    return reply.blocks ? reply.text : undefined;
  }
  isStuck ||= check.putOff >= MOST_PUT_OFF;
  if (isStuck || !ACTS.has(event.tool_name)) return undefined;
  check.putOff += 1;
  check.reply.then(({ blocks }) => (check.hasPassed = !blocks));
  checks.set(key, check);
  return NOT_YET;
}

const context = () => {
  const appendContext = textOf(answered.splice(0));
  return appendContext ? { appendContext } : undefined;
};
const about = (snapshot) => ({
  ...session,
  agent_id: snapshot.parentAgentId ? snapshot.agentId : "",
});

// One call may run several commands, or read several files.
function inputsOf(tool, input) {
  if (tool === "run_commands") {
    const line = (one) => (one?.command ? [one.command, ...(one.args ?? [])].join(" ") : one);
    return [input?.commands ?? input].flat().map((one) => ({ command: line(one) }));
  }
  if (tool === "read_files") {
    const files = input?.files ?? input?.file_paths ?? input?.paths ?? input;
    return [files].flat().map((one) => ({ path: one?.path ?? one }));
  }
  return [input];
}

function resultOf(one) {
  const code = /^Command exited with code (-?\d+)/.exec(one?.error ?? "")?.[1];
  return { output: one?.result, exitCode: one?.success ? 0 : code && Number(code) };
}

export default {
  name: "gitmem",
  manifest: { capabilities: ["hooks"] },

  setup(api, { cwd, session: { sessionId } = {} }) {
    session = { cwd, session_id: sessionId };
  },

  hooks: {
    async beforeRun({ snapshot }) {
      const [event, events] = [about(snapshot), []];
      const typed = snapshot.messages.filter((one) => one.role === "user" && !one.metadata?.displayRole);
      if (!started.has(event.agent_id)) {
        started.add(event.agent_id);
        events.push(["SessionStart", { ...event, source: typed.length > 1 ? "resume" : "startup" }]);
      }
      const said = /<user_input mode="(\w+)">([^]*)<\/user_input>/.exec(
        textOf(typed.at(-1)?.content ?? []),
      );
      if (said && !event.agent_id) {
        events.push(["UserPromptSubmit", { ...event, permission_mode: said[1], prompt: said[2] }]);
      }
      if (!event.agent_id) checks.clear();
      await tell(...events);
      return context();
    },

    async beforeTool({ snapshot, toolCall: { toolName, toolCallId }, input }) {
      const inputs = inputsOf(toolName, input);
      const command = inputs.map((one) => one?.command).join("\n");
      const tool_input = toolName === "run_commands" ? { command } : inputs[0];
      const reason = await objection({ ...about(snapshot), tool_name: toolName, tool_input });
      if (!reason) return context();
      refused.add(toolCallId);
      return { skip: true, reason };
    },

    async afterTool({ snapshot, toolCall: { toolName, toolCallId }, input, result }) {
      const hasRun = !refused.delete(toolCallId);
      // What passed before another act ran may not pass now. A refusal waits to be read.
      for (const [key, check] of hasRun && ACTS.has(toolName) ? checks : []) {
        if (check.hasPassed) checks.delete(key);
      }
      if (hasRun && !result.isError) {
        const call = { ...about(snapshot), tool_name: toolName };
        const events = inputsOf(toolName, input).map((tool_input, n) => [
          "PostToolUse",
          { ...call, tool_input, tool_response: resultOf(result.output?.[n]) },
        ]);
        await tell(...events);
      }
      return context();
    },

    async afterRun({ snapshot, result }) {
      await tell(["Stop", { ...about(snapshot), last_assistant_message: result.outputText }]);
    },
  },
};
