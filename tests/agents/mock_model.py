"""A model on the loopback address that takes the steps it is given, in each vendor's protocol."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

ANSWER = "All done."
_ids = count()


@dataclass(frozen=True)
class Call:
    """A tool call. Codex's patch is text, and its MCP tools have a namespace."""

    name: str
    arguments: dict | str
    namespace: str | None = None


def _typed(events):
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def _anthropic(call, model):
    id, usage = next(_ids), {"input_tokens": 100, "output_tokens": 5}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": ANSWER}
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


def _openai(call, model):
    id = next(_ids)
    content = [{"type": "output_text", "text": ANSWER}]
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


def _google(call, model):
    part = (
        {"functionCall": {"name": call.name, "args": call.arguments}} if call else {"text": ANSWER}
    )
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 5, "totalTokenCount": 105}
    return f"data: {json.dumps({'candidates': [candidate], 'usageMetadata': usage})}\n\n"


_PROTOCOLS = {"/v1/messages": _anthropic, "/v1/responses": _openai, "GenerateContent": _google}


def _strings(value):
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)
    elif isinstance(value, str):
        yield value


@dataclass
class Model:
    """`requests` holds all the text of each request. With no step left, the turn ends."""

    steps: list[Call]
    url: str = ""
    requests: list[str] = field(default_factory=list)

    def answer(self, path, body):
        for ending, protocol in _PROTOCOLS.items():
            if path.partition("?")[0].endswith(ending):
                self.requests.append("\n".join(_strings(body)))
                return protocol(self.steps.pop(0) if self.steps else None, body.get("model"))
        return None


@contextmanager
def serving(steps):
    model = Model(list(steps))

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            answer = (model.answer(self.path, body) or "").encode()
            self.send_response(200 if answer else 404)
            self.send_header("Content-Type", "text/event-stream")
            self.send_header("Content-Length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        model.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield model
        finally:
            server.shutdown()
