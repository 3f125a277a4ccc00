"""A model on the loopback address that takes the steps it is given, in each vendor's protocol."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

ANSWER = "All done."
# Replies that are no text: the request is never answered, or is refused as one with a bad key is.
HANG, SIGNED_OUT = object(), object()
_ids = count()


@dataclass(frozen=True)
class Call:
    """A tool call. Codex's patch is text, and its MCP tools have a namespace."""

    name: str
    arguments: dict | str
    namespace: str | None = None


def _typed(events):
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def _anthropic(call, text, model):
    id, usage = next(_ids), {"input_tokens": 100, "output_tokens": 5}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{id}", "name": call.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    message = {"id": f"msg_{id}", "role": "assistant", "model": model, "content": []}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    return _typed(
        [
            {"type": "message_start", "message": message | {"type": "message", "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": stop, "usage": usage},
            {"type": "message_stop"},
        ]
    )


def _openai(call, text, model):
    id = next(_ids)
    content = [{"type": "output_text", "text": text}]
    item = {"type": "message", "role": "assistant", "content": content}
    if call and isinstance(call.arguments, str):
        item = {"type": "custom_tool_call", "input": call.arguments}
    elif call:
        item = {"type": "function_call", "arguments": json.dumps(call.arguments)}
        item |= {"namespace": call.namespace} if call.namespace else {}
    item |= {"call_id": f"call_{id}", "name": call.name} if call else {}
    usage = {"input_tokens": 100, "output_tokens": 5, "total_tokens": 105}
    return _typed(
        [
            {"type": "response.created", "response": {"id": f"resp_{id}"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": f"resp_{id}", "usage": usage}},
        ]
    )


def _google(call, text, model):
    part = {"functionCall": {"name": call.name, "args": call.arguments}} if call else {"text": text}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 5, "totalTokenCount": 105}
    return f"data: {json.dumps({'candidates': [candidate], 'usageMetadata': usage})}\n\n"


def _chat(call, text, model):
    id, delta = next(_ids), {"role": "assistant", "content": text}
    if call:
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        made = {"index": 0, "id": f"call_{id}", "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [made]}
    head = {"id": f"chat_{id}", "object": "chat.completion.chunk", "created": 1, "model": model}
    last = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
    usage = {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 105}
    chunks = [{"choices": [{"index": 0, "delta": delta}]}, {"choices": [last], "usage": usage}]
    return "".join(f"data: {json.dumps(head | chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"


_PROTOCOLS = {
    "/v1/messages": _anthropic,
    "/v1/responses": _openai,
    "/v1/chat/completions": _chat,
    "GenerateContent": _google,
}


def _strings(value):
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)
    elif isinstance(value, str):
        yield value


def _tool_names(tools):
    for tool in tools:
        inner = tool.get("functionDeclarations", tool.get("tools"))
        if inner is not None:
            yield from _tool_names(inner)
        else:
            yield tool.get("function", tool).get("name") or tool.get("type") or next(iter(tool))


@dataclass(frozen=True)
class Request:
    path: str
    body: dict

    @property
    def text(self):
        return "\n".join(_strings(self.body))

    @property
    def model(self):
        return self.body.get("model") or self.path.rpartition("/")[2].partition(":")[0]

    @property
    def tools(self):
        # Codex gives its newer models their tools as items of the input.
        holders = [self.body, *self.body.get("input", [])]
        return [name for holder in holders for name in _tool_names(holder.get("tools") or [])]


@dataclass
class Model:
    """With no step left, the turn ends.

    A request that holds a key of `replies` takes no step. It gets that key's text, `HANG` or
    `SIGNED_OUT`, and is kept in `marked`. `requests` holds all the text of each other request.
    """

    steps: list[Call]
    replies: dict[str, object] = field(default_factory=dict)
    url: str = ""
    requests: list[str] = field(default_factory=list)
    marked: list[Request] = field(default_factory=list)

    def answer(self, request):
        protocol = next((p for end, p in _PROTOCOLS.items() if request.path.endswith(end)), None)
        if protocol is None:
            return None
        for marker, reply in self.replies.items():
            if marker in request.text:
                self.marked.append(request)
                return protocol(None, reply, request.model) if isinstance(reply, str) else reply
        self.requests.append(request.text)
        return protocol(self.steps.pop(0) if self.steps else None, ANSWER, request.model)


_REFUSAL = {"error": {"type": "authentication_error", "code": 401, "message": "Invalid API key"}}


@contextmanager
def serving(steps=(), replies=()):
    model, closing = Model(list(steps), dict(replies)), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            answer = model.answer(Request(self.path.partition("?")[0], body))
            if answer is HANG:
                closing.wait()
            elif answer is SIGNED_OUT:
                self.reply(401, "application/json", json.dumps(_REFUSAL))
            else:
                self.reply(200 if answer else 404, "text/event-stream", answer or "")

        def reply(self, status, type, text):
            self.send_response(status)
            self.send_header("Content-Type", type)
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        model.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield model
        finally:
            closing.set()
            server.shutdown()
