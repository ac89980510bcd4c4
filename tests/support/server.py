"""An OpenAI-compatible server on loopback, with faults that a test can inject."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serving(handler):
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


class Api:
    """`oracle` gives the log-probabilities, and `answer` the reply to a chat message."""

    def __init__(self, oracle=None, answer=None):
        self.oracle, self.answer = oracle, answer
        self.adds_start, self.echoes, self.gives_log_probs, self.window = True, True, True, 1000
        self.faults = []  # for the next requests: (status, headers), or seconds to hang
        self.delay = 0
        self.requests, self.busy, self.most_busy = [], 0, 0
        self._lock = threading.Lock()

    def handler(self):
        api = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                status, headers, reply = api.respond(body, self.headers["Authorization"])
                data = json.dumps(reply).encode()
                with suppress(OSError):  # the client may have timed out
                    self.send_response(status)
                    for name, value in (
                        headers | {"Content-Type": "application/json", "Content-Length": len(data)}
                    ).items():
                        self.send_header(name, str(value))
                    self.end_headers()
                    self.wfile.write(data)

            def log_message(self, *_):
                pass

        return Handler

    def respond(self, body, key):
        with self._lock:
            self.requests.append((time.monotonic(), body, key))
            fault = self.faults.pop(0) if self.faults else self.delay
            self.busy += 1
            self.most_busy = max(self.most_busy, self.busy)
        time.sleep(0 if isinstance(fault, tuple) else fault)
        with self._lock:
            self.busy -= 1
            if isinstance(fault, tuple):
                return *fault, {"error": {"message": f"injected, for {key}"}}
            if "messages" in body:
                message = {"role": "assistant", "content": self.answer(body["messages"][0]["content"])}
                return 200, {}, {"choices": [{"message": message, "finish_reason": "stop"}]}
            return self._complete(body["prompt"])

    def _complete(self, prompt):
        tokenizer = self.oracle.tokenizer
        ids = [tokenizer.bos_token_id] * self.adds_start + self.oracle.ids(prompt)
        if len(ids) > self.window:
            return 400, {}, {"error": {"message": f"This model's maximum context length is {self.window} tokens."}}
        found, length = self.oracle.log_probs(ids), len(ids)
        ids.append(found[-1].argmax().item())
        values = [None, *(found[i - 1, ids[i]].item() for i in range(1, len(ids)))]
        shown = slice(0 if self.echoes else length, None)
        log_probs = {"tokens": [tokenizer.decode([i]) for i in ids[shown]], "token_logprobs": values[shown]}
        choice = {
            "text": prompt * self.echoes + tokenizer.decode(ids[-1:]),
            "logprobs": log_probs if self.gives_log_probs else None,
        }
        return 200, {}, {"choices": [choice], "usage": {"prompt_tokens": length, "completion_tokens": 1}}
