"""An OpenAI-compatible server on loopback, with faults that a test can inject."""

import json
import threading
import time
from collections.abc import Iterator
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


def completion(content, finish="stop", prompt_tokens=10, hidden=0, **message):
    choice = {"message": {"role": "assistant", "content": content} | message, "finish_reason": finish}
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": len((content or "").split()) + hidden}
    return {"choices": [choice], "usage": usage | {"completion_tokens_details": {"reasoning_tokens": hidden}}}


class Api:
    """`oracle` gives the log-probabilities, and `answer` the reply to a chat message."""

    def __init__(self, oracle=None, answer=None):
        self.oracle, self.answer = oracle, answer
        self.adds_start, self.echoes, self.gives_log_probs, self.window = True, True, True, 1000
        self.faults = []  # for the next requests: (status, headers), or seconds to hang
        self.delay, self.hides_start = 0, False  # as llama-cpp-python 0.3.16 does
        self.service = lambda body: None  # or a status and a reply or its chunks, in place of the usual ones
        self.requests, self.busy, self.most_busy = [], 0, 0
        self._lock = threading.Lock()

    def handler(self):
        api = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                status, headers, reply = api.respond(body, self.headers["Authorization"])
                chunks = reply if isinstance(reply, Iterator) else [json.dumps(reply).encode()]
                with suppress(OSError):  # the client may have timed out
                    self.send_response(status)
                    for name, value in (headers | {"Content-Type": "application/json"}).items():
                        self.send_header(name, str(value))
                    self.end_headers()  # the body ends where the connection does
                    for chunk in chunks:
                        self.wfile.write(chunk)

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
            if own := self.service(body):
                return own[0], {}, own[1]
            if "messages" in body:
                prompt = body["messages"][0]["content"]
                return 200, {}, completion(self.answer(prompt), prompt_tokens=len(prompt.split()))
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
        if self.hides_start and ids[0] == tokenizer.bos_token_id:
            shown, values[1] = slice(1, None), None
        elif self.hides_start:  # each token then gets the log-probability that it has one place later
            shown, values = slice(0, length), [None, *(found[i, ids[i]].item() for i in range(1, length))]
        log_probs = {"tokens": [tokenizer.decode([i]) for i in ids[shown]], "token_logprobs": values[shown]}
        choice = {
            "text": prompt * self.echoes + tokenizer.decode(ids[-1:]),
            "logprobs": log_probs if self.gives_log_probs else None,
        }
        return 200, {}, {"choices": [choice], "usage": {"prompt_tokens": length, "completion_tokens": 1}}
