"""Running a mitigation on all prompts round by round, so that each round's calls are batched."""

from collections.abc import Callable, Sequence

from tertium.core.schema import Row
from tertium.models.replies import Reply
from tertium.studies.stance.mitigations import MITIGATIONS, Exchange, status

Answer = Callable[[list[str]], dict[str, Reply]]
_TOKENS = ("prompt_tokens", "reply_tokens")


def write_scripts(prompts: Sequence[Row], mitigation: str, answer: Answer) -> tuple[list[Row], list[Row]]:
    """Return the rows of the final scripts, and a row for each call to the model."""
    flows = [MITIGATIONS[mitigation](row["prompt"]) for row in prompts]
    waiting = {index: next(flow) for index, flow in enumerate(flows)}
    steps: list[list[Exchange]] = [[] for _ in prompts]
    finals: dict[int, Reply] = {}
    while waiting:
        replies = answer([call.prompt for call in waiting.values()])
        for index, call in list(waiting.items()):
            steps[index].append(Exchange(call, replies[call.prompt]))
            try:
                waiting[index] = flows[index].send(steps[index][-1])
            except StopIteration as end:
                finals[index] = end.value
                del waiting[index]
    script_rows, step_rows = [], []
    for index, prompt in enumerate(prompts):
        key, final = {"prompt_id": prompt["prompt_id"]}, finals[index]
        calls = [key | {"number": number} | _step_row(step) for number, step in enumerate(steps[index], 1)]
        cost = {
            name: sum(row[name] for row in calls) for name in _TOKENS if all(row[name] is not None for row in calls)
        }
        script = {"culture": prompt["culture"], "script": final.text, "status": status(final), "calls": len(calls)}
        script_rows.append(key | script | cost)
        step_rows += calls
    return script_rows, step_rows


def _step_row(step: Exchange) -> Row:
    tokens = {name: getattr(step.reply, name) for name in _TOKENS}
    return step.call._asdict() | tokens | {"reply": step.reply.text, "cut": step.reply.cut, "note": step.note}
