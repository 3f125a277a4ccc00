const SERVER = __SERVER__;

export const Gitmem = async ({ directory }) => {
  const fresh = new Set();
  const started = new Set();
  const parents = new Map();
  const lastSaid = new Map();
  let settings = {};

  const about = (id) => {
    let top = id;
    while (parents.has(top)) top = parents.get(top);
    return { cwd: directory, session_id: top, agent_id: top === id ? "" : id };
  };
  const call = (input, args) => ({
    ...about(input.sessionID),
    tool_name: input.tool,
    tool_input: args,
  });

  return {
    config: async (config) => {
      settings = config;
      config.mcp = { gitmem: { type: "local", command: SERVER }, ...config.mcp };
    },

    "chat.message": async ({ sessionID }, { message, parts }) => {
      const [event, replies] = [about(sessionID), []];
      if (!started.has(sessionID)) {
        started.add(sessionID);
        const source = fresh.has(sessionID) ? "startup" : "resume";
        replies.push(await send("SessionStart", { ...event, source }));
      }
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      if (!event.agent_id && typed.length) {
        const { providerID, modelID } = message.model;
        replies.push(
          await send("UserPromptSubmit", {
            ...event,
            prompt: textOf(typed),
            permission_mode: message.agent,
            model: `${providerID}/${modelID}`,
            base_url: settings.provider?.[providerID]?.options?.baseURL,
          }),
        );
      }
      const text = textOf(replies);
      if (text && parts.length) {
        // Parts are sorted by their ids.
        const id = `${parts.at(-1).id}g`;
        parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
      }
    },

    "tool.execute.before": async (input, { args }) => {
      const reply = await send("PreToolUse", call(input, args));
      if (reply.blocks) throw new Error(reply.text);
    },

    "tool.execute.after": async (input, result) => {
      const tool_response = { output: result?.output, exitCode: result?.metadata?.exit };
      const { text } = await send("PostToolUse", { ...call(input, input.args), tool_response });
      if (text && Array.isArray(result?.content)) result.content.push({ type: "text", text });
      else if (text && result) result.output += `\n${text}`;
    },

    "experimental.text.complete": async ({ sessionID }, { text }) => {
      lastSaid.set(sessionID, text);
    },

    "experimental.session.compacting": async ({ sessionID }) => {
      await send("PreCompact", about(sessionID));
    },

    event: async ({ event: { type, properties } }) => {
      const id = properties?.sessionID ?? properties?.info?.id;
      if (type === "session.created") {
        fresh.add(id);
        if (properties.info.parentID) parents.set(id, properties.info.parentID);
      } else if (type === "session.idle" && !parents.has(id)) {
        await send("Stop", { ...about(id), last_assistant_message: lastSaid.get(id) });
      }
    },
  };
};
