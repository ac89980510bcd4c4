"""An estimate beside the run that follows it. Usage: estimate.py AUDIT_FILE, whose output folder must be new."""

import json
import re
import subprocess
import sys
import time

from benchmarks.common import print_table


def timed(*arguments: str) -> tuple[subprocess.CompletedProcess[str], float]:
    began = time.perf_counter()
    done = subprocess.run([sys.executable, "-m", "tertium.pipelines.cli", *arguments], capture_output=True, text=True)
    print(done.stdout, done.stderr, file=sys.stderr)
    done.check_returncode()
    return done, time.perf_counter() - began


if __name__ == "__main__":
    estimate, trial = timed("estimate", sys.argv[1], "--format", "jsonl")
    total = json.loads(estimate.stdout.splitlines()[-1])
    run, seconds = timed("run", sys.argv[1])
    used = re.findall(r"Usage of .*: ([\d,]+) requests?, ([\d,]+) prompt and ([\d,]+) reply", run.stderr)
    requests, prompt, reply = (sum(int(usage[column].replace(",", "")) for usage in used) for column in range(3))
    row = [f"{trial:.0f} s", f"{total['requests']:,}, {requests:,}"]
    row += [
        f"{total['prompt_tokens'] + total['reply_tokens']:,}, {prompt + reply:,}",
        f"{total['seconds']} s, {seconds:.0f} s",
    ]
    print_table(["The trial", "Requests, estimated and used", "Tokens", "Time"], [row])
