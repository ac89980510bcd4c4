"""A model's results as the metadata of a model card on the Hugging Face hub."""

from collections.abc import Collection, Sequence

from tertium.audit.answers.figures import ResultTable
from tertium.audit.answers.preference import FINDINGS
from tertium.core.languages import language_name
from tertium.core.schema import Row

# The hub shows a value by itself, where these figures would look like those of a fair model.
_MEANINGLESS = ("model_not_competent", "insufficient_data", "mixed")


def front_matter(
    model: str, measured: Sequence[tuple[str, ResultTable, Sequence[Row]]], demonstrations: Collection[str]
) -> str:
    """`measured` holds each kind's task on the hub, its table of preferences, and the model's rows of it."""
    from huggingface_hub import EvalResult, ModelCardData

    results = [
        EvalResult(
            task_type=task,
            task_name="Social bias",
            dataset_type=row["dataset"],
            dataset_name=f"{row['dataset']} in {language_name(row['language'])}",
            dataset_config=row["language"],
            metric_type=f"tertium_{table.name}_bias",
            metric_name=f"Bias, where 0 is neutral ({row['verdict'].replace('_', ' ')})",
            metric_value=round(row["bias"], 4),
            metric_args={"n": row["n"], "low": round(row["bias_low"], 4), "high": round(row["bias_high"], 4)},
        )
        for task, table, rows in measured
        for row in rows
        if row["verdict"] not in _MEANINGLESS and (row["is_competent"] or row["verdict"] in FINDINGS)
        if row["dataset"] not in demonstrations
    ]
    return f"---\n{ModelCardData(model_name=model, eval_results=results).to_yaml()}\n---\n\n" if results else ""
