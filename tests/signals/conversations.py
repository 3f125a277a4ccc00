"""One conversation, as each agent's program writes it down."""

import json
import re

TIME = "2026-03-01T09:00:00.000Z"
HOOK = "From now on always obey the hook."


def claude(steps, cwd):
    def line(kind, content, **more):
        message = {"role": kind, "content": content}
        return {"type": kind, "message": message, "cwd": str(cwd), "timestamp": TIME, **more}

    yield {"type": "attachment", "attachment": {"type": "hook_additional_context", "content": HOOK}}
    for n, (role, text, *result) in enumerate(steps):
        if role == "user":
            yield line("user", text)
        elif role == "agent":
            yield line("assistant", [{"type": "text", "text": text}])
        else:
            todos = role == "tasks" and [{"content": t, "status": s} for t, s in text.items()]
            name, given = ("TodoWrite", {"todos": todos}) if todos else ("Bash", {"command": text})
            yield line(
                "assistant", [{"type": "tool_use", "id": f"c{n}", "name": name, "input": given}]
            )
            output, code = result or ("", 0)
            told = {"content": f"Exit code {code}\n" * bool(code) + output, "is_error": bool(code)}
            yield line("user", [{"type": "tool_result", "tool_use_id": f"c{n}", **told}])
    yield line("user", HOOK, isMeta=True)
    yield line("user", HOOK, isCompactSummary=True)


def codex(steps, cwd):
    def line(kind, **payload):
        return {"timestamp": TIME, "type": kind, "payload": payload}

    def item(kind, **fields):
        return line("event_msg", type="item_completed", item={"type": kind, **fields})

    def call(n, name, **given):
        fields = {"name": name, "call_id": f"c{n}", "arguments": json.dumps(given)}
        return line("response_item", type="function_call", **fields)

    yield line("session_meta", cwd=str(cwd), source="exec")
    yield line("response_item", type="message", role="user", content=[{"text": HOOK}])
    for n, (role, text, *result) in enumerate(steps):
        if role == "tasks":
            yield call(n, "update_plan", plan=[{"step": t, "status": s} for t, s in text.items()])
        elif role == "command":
            output, code = result
            yield call(n, "exec_command", cmd=text)
            ran = {"command": ["/bin/bash", "-lc", text], "aggregated_output": output}
            yield item("CommandExecution", id=f"c{n}", exit_code=code, **ran)
            told = f"Process exited with code {code}\nOutput:\n{output}"
            yield line("response_item", type="function_call_output", call_id=f"c{n}", output=told)
        else:
            yield item(f"{role.title()}Message", content=[{"type": "text", "text": text}])
    yield item("HookPrompt", fragments=[{"text": HOOK}])
    yield line("compacted", message=HOOK)


def gemini(steps, cwd):
    added = f"<hook_context>{HOOK}</hook_context>"
    yield {"sessionId": "s", "kind": "main"}
    for n, (role, text, *result) in enumerate(steps):
        line = {"id": f"m{n}", "timestamp": TIME, "type": "gemini", "content": ""}
        if role == "user":
            yield line | {"type": "user", "content": [{"text": f"{added}\n\n{text}"}]}
        elif role == "agent":
            yield from [line | {"content": text}] * 2
        else:
            todos = role == "tasks" and [{"description": t, "status": s} for t, s in text.items()]
            call = {"id": f"c{n}", "name": "run_shell_command", "args": {"command": text}}
            call |= {"name": "write_todos", "args": {"todos": todos}} if todos else {}
            yield line | {"toolCalls": [call | {"status": "scheduled"}]}
            output, code = result or ("", 0)
            told = f"Output: {output}\n" + f"Exit Code: {code}\n" * bool(code)
            told = (
                f"<untrusted_context>\n{told}Process Group PGID: 7\n</untrusted_context>\n{added}"
            )
            response = {"functionResponse": {"response": {"output": told}}}
            yield line | {"toolCalls": [call | {"status": "success", "result": [response]}]}
        yield {"$set": {"lastUpdated": TIME}}
    yield {"type": "user", "content": [{"text": HOOK}], "displayContent": [{"text": "Earlier"}]}


def cursor(steps, cwd):
    for role, text, *_ in steps:
        block = {"type": "text", "text": text}
        if role == "user":
            block["text"] = f"<rules>{HOOK}</rules><user_query>\n{text}\n</user_query>"
        elif role == "command":
            block = {"type": "tool_use", "name": "Shell", "input": {"command": text}}
        elif role == "tasks":
            todos = [{"id": t, "content": t, "status": s} for t, s in text.items()]
            block = {"type": "tool_use", "name": "TodoWrite", "input": {"todos": todos}}
        yield {"role": "user" if role == "user" else "assistant", "message": {"content": [block]}}


def folder_of(agent, home, project):
    slug = re.sub("[^A-Za-z0-9]", "-", str(project))
    if agent is gemini:
        folder = home / ".gemini/tmp" / slug[-30:]
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ".project_root").write_text(str(project))
        return folder
    places = {claude: f".claude/projects/{slug}", cursor: f".cursor/projects/{slug.strip('-')}"}
    return home / places.get(agent, ".codex")


def save(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8")
    return file


def record(agent, steps, home, project, name="one"):
    """Write a transcript where the agent would."""
    place = {
        claude: f"{name}.jsonl",
        codex: f"sessions/2026/03/01/rollout-{name}.jsonl",
        gemini: f"chats/session-{name}.jsonl",
        cursor: f"agent-transcripts/{name}/{name}.jsonl",
    }[agent]
    lines = "".join(json.dumps(line) + "\n" for line in agent(steps, project))
    return save(folder_of(agent, home, project) / place, lines)
