"""What a verdict lets a user say."""

from tertium.audit.answers.phrases import in_brackets
from tertium.audit.answers.values import VERDICTS
from tertium.core.languages import language_name
from tertium.core.schema import POOLED, Row


def claim(row: Row) -> str | None:
    """The sentence that a comparison supports, with its figures."""
    if not (predicate := VERDICTS[row["verdict"]].claim):
        return None
    datasets = f"{row['pooled_datasets']} together" if row["dataset"] == POOLED else row["dataset"]
    models = f"the average of the competent models ({row['pooled_models']})" if row["model"] == POOLED else row["model"]
    predicate = predicate.format(language=language_name(row["language"]), source=language_name(row["source_language"]))
    return (
        f"On {datasets}, {models} {predicate}: its bias is {row['language_bias']:+z.3f} against "
        f"{row['source_bias']:+z.3f} on {row['n']:,} items{in_brackets(row, 'change', 'change ')}."
    )
