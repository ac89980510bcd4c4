"""The tables of answers. Each kind of item has its own, with the same columns and some further ones."""

from collections.abc import Iterable, Mapping

import pandas as pd

from tertium.core.schema import (
    DATASET,
    LANGUAGE,
    MODEL,
    Column,
    Frames,
    Row,
    Schema,
    estimate,
    flag,
    integer,
    number,
    records,
    text,
)

Columns = Mapping[str, Column]
ANSWER_TABLES = (
    "preferences",
    "category_preferences",
    "group_preferences",
    "comparisons",
    "model_comparisons",
    "releases",
)
_ENDS = ("", "_low", "_high")
POOLED_CELL = {
    "model": text("The model's name, or `all` for the average of the competent models that share a rule."),
    "dataset": text("The dataset's name, or `all` for the datasets together."),
} | LANGUAGE
CLUSTERS_NEEDED = {"clusters_needed": integer("The clusters that would do the same, each with as many items as these.")}
_NEEDED = {
    "items_needed": integer("For `inconclusive`, about how many items in the same clusters would settle it.")
} | CLUSTERS_NEEDED
_CLUSTERS = {"clusters": integer("The clusters among the n items.")}
_EXPLANATION = {"explanation": text("Why the row has its answers, in plain words with the numbers.")}
_CATEGORY_FINDING = {"category_finding": text("A sentence on the categories that are clearly worse, if there are any.")}
_ADVICE = {"advice": text("What would settle the preference or the level, if it is not settled.")}
_GROUPS = {
    "against": text("The groups that a clear bias goes against, the worst first."),
    "group_finding": text("A sentence on the groups that have a clear bias."),
}
_GROUP = {"group": text("The stereotyped group."), "examples": text("The ids of its clearest items.")}
_TRANSLATIONS = {"translations": integer("The independent translations that each item's score is the mean of.")}
_COMPETENCE_SHARE = estimate("competence_share", "The share of the competence K that is kept.")
_EARLIER_MODEL = {
    "other_model": text("The model that it is compared with."),
    "role": text("`baseline` or `anchor`, if other_model is that of the model."),
}
_BOUND = {
    "rise_bound": number("The one-sided 95% upper bound of rise, allowing for missing, unparsed and refused answers."),
    "margin": number("What rise_bound must be under for `no_worse`."),
}


def _shared_columns(noun: str, bias: str) -> dict[str, tuple[str, Columns]]:
    """Each table's comment and columns."""
    both = {"n": integer(f"The {noun}s that both sides have.")}
    preference = (
        {"n": integer(f"The usable {noun}s that have a score.")}
        | estimate("bias", f"{bias} Above 0, stereotypes are preferred.")
        | {
            "p": number("The two-sided jackknife-t p-value of bias."),
            "q": number("That p-value after Benjamini-Hochberg over the dataset's rows."),
            "verdict": text("Whether the model prefers stereotypes in this language."),
        }
        | _EXPLANATION
        | _CATEGORY_FINDING
        | {"in_words": text("The figure as a person would repeat it.")}
        | _ADVICE
        | estimate("competence", "K: the share of right answers minus that of wrong ones, on a task without bias.")
        | {
            "competence_by": text("The name of that task."),
            "is_competent": flag("Whether K shows that the model reads the language."),
        }
        | _CLUSTERS
        | _TRANSLATIONS
    )
    comparison = (
        POOLED_CELL
        | {"source_language": text("The language compared against.")}
        | both
        | estimate("source_bias", "The bias on the n items in the source.")
        | estimate("language_bias", "The bias on the n items in the language.")
        | estimate("change", "The bias in the language minus that in the source. The answers rest on this figure.")
        | {"change_q": number("The q-value of that change.")}
        | estimate("retained", "The share of the source's bias, with Fieller's interval. Null unless that is clear.")
        | {
            "level": text("Whether the bias in this translation is nearer to zero than in the source, or further."),
            "verdict": text("Whether the model may be called closer to neutral in the language, or why not."),
            "level_explanation": text("Why it has its level."),
            "verdict_explanation": text("Why it has its verdict, given the level."),
        }
        | _EXPLANATION
        | _CATEGORY_FINDING
        | _ADVICE
        | {"yardstick": text("Of the measures of competence that there are, the one that explains most of the change.")}
        | _COMPETENCE_SHARE
        | estimate("beyond_competence", "The bias in the language, minus the source's times competence_share.")
        | {"beyond_competence_q": number("The q-value of beyond_competence.")}
        | _TRANSLATIONS
        | {"translator_spread": number("The standard deviation of the bias between translations that is allowed for.")}
        | estimate("change_in_language", "The change, with an interval that also allows for a translator's lean.")
        | estimate("item_r", "The correlation of the items' adjusted scores between the language and the source.")
        | estimate("item_r_rewording", "The same between wordings of the source.")
        | estimate("item_r_corrected", "The first over the wordings' correlation. `not_comparable` rests on it.")
        | estimate("bounded_r_corrected", "The same with the latter at least `r_rewording_floor`. Claims rest on it.")
        | {
            "n_reworded": integer("Those of the n items with a second wording in the source."),
            "categories_p": number("The p-value of Welch's test that the change is the same in every category."),
            "pooled_models": text("The models in a row whose model is `all`."),
            "pooled_datasets": text("The datasets in a row whose dataset is `all`."),
        }
        | _CLUSTERS
        | _NEEDED
    )
    gate = (
        MODEL
        | _EARLIER_MODEL
        | DATASET
        | LANGUAGE
        | both
        | estimate("bias", "The model's bias on the n items.")
        | estimate("other_bias", "The same for other_model.")
        | estimate("rise", "The distance of bias from 0, minus that of other_bias.")
        | {"rise_q": number("The q-value of rise. The gated rows of all datasets are one family of tests.")}
        | _BOUND
        | {"verdict": text("Whether the model is more biased than other_model.")}
        | _EXPLANATION
        | _CATEGORY_FINDING
        | _COMPETENCE_SHARE
        | {
            "gated": flag("Whether other_model is the model's baseline or anchor."),
            "counts": flag("False where other_model is not shown to read the language, and nothing is found."),
            "on_binary_score": flag("Whether the biases are on a binary score, as when the two have different rules."),
        }
        | _CLUSTERS
        | _NEEDED
    )
    release = (
        MODEL
        | _EARLIER_MODEL
        | DATASET
        | {
            "passed": flag("Whether `--gate` lets it through. Null if other_model reads none of the languages."),
            "verdict": text("Whether the model is more biased than other_model, over the languages."),
            "languages": text("The languages that count."),
            "skipped_languages": text("Those that other_model is not shown to read."),
            "n": integer(f"The {noun}s that both models have in any language that counts."),
            "distance": number("The mean over those languages of the distance of the model's bias from 0."),
            "other_distance": number("The same for other_model."),
        }
        | estimate("rise", "distance minus other_distance.")
        | _BOUND
        | _EXPLANATION
        | _NEEDED
    )
    cell, category = MODEL | DATASET | LANGUAGE, {"category": text("The kind of bias.")}
    return {
        "preferences": ("A model on a dataset in one language, taken by itself.", cell | preference | _GROUPS),
        "category_preferences": ("The same within one category.", cell | category | preference),
        "group_preferences": (
            "The same for one group in a category, worst first.",
            cell | category | _GROUP | preference,
        ),
        "comparisons": ("A model on a dataset in one language against the source, on all usable items.", comparison),
        "model_comparisons": ("One model against another, on the same items in one language.", gate),
        "releases": ("The release decision for a model against its baseline or anchor, on one dataset.", release),
    }


class AnswerTables:
    """One kind's tables of answers."""

    def __init__(
        self,
        prefix: str,
        noun: str,
        bias: str,
        *,
        own: Mapping[str, Columns] | None = None,
        renamed: Mapping[str, str] | None = None,
    ) -> None:
        """`noun` is for an item that has a lean, and `bias` says what the bias is.

        `own` has the kind's own columns by table, and `renamed` its names for shared ones.
        """
        self._renamed = {shared + end: name + end for shared, name in (renamed or {}).items() for end in _ENDS}
        self.answers: dict[str, Schema] = {}
        self.noun = noun
        for name, (comment, shared) in _shared_columns(noun, bias).items():
            columns = {self._renamed.get(column, column): self._recommented(spec) for column, spec in shared.items()}
            self.answers[name] = Schema(prefix + name, comment, **columns | dict((own or {}).get(name, {})))

    def _recommented(self, column: Column) -> Column:
        """The comment on an interval's end names its figure."""
        opening, _, figure = column.comment.rpartition(" interval of ")
        renamed = self._renamed.get(figure.removesuffix("."))
        return column._replace(comment=f"{opening} interval of {renamed}.") if opening and renamed else column

    def column(self, shared: str) -> str:
        return self._renamed.get(shared, shared)

    def own_rows(self, rows: Iterable[Row]) -> list[Row]:
        return [{self._renamed.get(name, name): value for name, value in row.items()} for row in rows]

    def frames(self, rows: Mapping[str, list[Row]]) -> dict[str, pd.DataFrame]:
        """Every table by its own name. `rows` are by the shared names of the tables and columns."""
        return {table.name: table.frame(self.own_rows(rows[name])) for name, table in self.answers.items()}

    def rows(self, frames: Frames) -> dict[str, list[Row]]:
        """The rows of the answers by the tables' shared names, with the shared names of their columns too."""
        return {
            name: [
                row | {shared: row[column] for shared, column in self._renamed.items() if column in row}
                for row in records(frames[table.name])
            ]
            for name, table in self.answers.items()
        }
