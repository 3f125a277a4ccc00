// Cline gives a hook three seconds. An answer that comes later is added by the next hook.
const PATIENCE = 2500;

let session = {};
let queue = Promise.resolve();
const started = new Set();
const refused = new Set();
const answered = [];

// Events go one after another. This waits for them as long as it may.
async function tell(...events) {
  let refusal;
  let isLate = false;
  for (const [name, event] of events) {
    queue = queue.then(async () => {
      const reply = await send(name, event);
      if (!reply.blocks) answered.push(reply);
      else if (!isLate) refusal = reply.text;
    });
  }
  let timer;
  await Promise.race([queue, new Promise((resolve) => (timer = setTimeout(resolve, PATIENCE)))]);
  clearTimeout(timer);
  isLate = true;
  return refusal;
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
      await tell(...events);
      return context();
    },

    async beforeTool({ snapshot, toolCall: { toolName, toolCallId }, input }) {
      const inputs = inputsOf(toolName, input);
      const command = inputs.map((one) => one?.command).join("\n");
      const tool_input = toolName === "run_commands" ? { command } : inputs[0];
      const reason = await tell(["PreToolUse", { ...about(snapshot), tool_name: toolName, tool_input }]);
      if (!reason) return context();
      refused.add(toolCallId);
      return { skip: true, reason };
    },

    async afterTool({ snapshot, toolCall: { toolName, toolCallId }, input, result }) {
      if (!refused.delete(toolCallId) && !result.isError) {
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
