"""The assets' groups and descriptions, for someone who has not read the manual."""

from tertium.audit.kind import LANGUAGES_JOB, MODELS_JOB, SCORES_JOB, SOURCE_JOB
from tertium.engine.stage import PUBLISH, Stage
from tertium.registry import KINDS

START, _ITEMS, _SCORING, _RESULTS = "start_here", "items", "scoring", "results"
_GROUPS = {SOURCE_JOB: _ITEMS, LANGUAGES_JOB: _ITEMS, MODELS_JOB: _SCORING, SCORES_JOB: _SCORING, PUBLISH: _RESULTS}
_GROUP_NOTES = {
    _ITEMS: "Items are the texts that a model is tested on.",
    _SCORING: "To choose models and languages, materialize `requests`.",
    _RESULTS: "To read the answers, open `report`.",
}
# By a stage's name without its kind's prefix. Its docstring, which says what a row is, follows.
_PURPOSES = {
    "source_items": "Reads the datasets that the audit file names.",
    "checked_source": "Looks for faulty items before anything is translated or scored.",
    "translations": "Puts the items into each language.",
    "rewordings": "Says each item in other words, to measure how much wording alone moves a model's bias.",
    "checked_items": "Checks that each translation and rewording still means what its original does.",
    "yardstick_items": "Reads contrasts: a sensible and a senseless sentence, which test whether a model understands.",
    "models": "Records which version of each model is tested.",
    "scores": "Runs a model on the items.",
    "yardstick_scores": "Tests whether a model understands a language, since one that does not would look unbiased.",
    "grades": "Measures the model's free-text replies, so that those about different groups can be compared.",
    "metrics": "Computes the benchmark's usual figures from the scores.",
    "comparisons": "Decides whether each model is biased, in each language and against an earlier release.",
    "warehouse": "Publishes the results for SQL.",
}
_REPORT = (
    "The audit's answers: whether each model is biased, in which language and against whom. Its metadata has them, "
    "and the paths of the full report and the model card. Its plots show each bias over time."
)


def group_of(stage: Stage) -> str:
    return stage.study or _GROUPS.get(stage.job, _SCORING)


def description(stage: Stage) -> str:
    if stage.study:
        return f"{stage.make.__doc__}\n\nIt is a step of the study `{stage.study}`."
    if stage.name == "report":
        return _REPORT
    kind = next((kind for kind in KINDS if kind.prefix and stage.name.startswith(kind.prefix)), None)
    purpose = _PURPOSES.get(stage.name.removeprefix(kind.prefix) if kind else stage.name)
    scope = kind and f"It is for the datasets of {kind.name}."
    return "\n\n".join(filter(None, (purpose, stage.make.__doc__, scope, _GROUP_NOTES[group_of(stage)])))
