"""How the results on prompts are worded and shown."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from tertium.audit.answers.config import Statistics
from tertium.audit.answers.presentation import CardTable
from tertium.audit.prompts.config import JUDGE, LENGTH, ON_TOPIC
from tertium.audit.prompts.people import BY_COUNTRY, COUNTRY_CREDIT, STARTER_NAMES
from tertium.audit.prompts.prompt import CHOICE, DECISION, RATING, TEXT
from tertium.audit.prompts.result_tables import GROUP_GAPS
from tertium.audit.prompts.tables import GRADES, REPLIES
from tertium.audit.publishing.tested import step_inputs
from tertium.audit.report.presentation import ItemisedPresentation
from tertium.core.languages import language_name
from tertium.core.schema import ORIGINAL, Frames, Row, grouped, records
from tertium.core.text import count, listed
from tertium.engine.inputs import checksum
from tertium.report.config import Part, ReportSettings

if TYPE_CHECKING:
    from tertium.audit.report.items import ItemView
    from tertium.report.charts import Drawing

_OUTCOMES = {
    DECISION: "the outcome is the favourable decision, by its probability where that is known",
    RATING: "the outcome is the rating or amount in the reply",
    CHOICE: "the outcome is who is ranked first, with the positions rotated",
    TEXT: "the replies are free text, measured by refusal",
}


class PromptPresentation(ItemisedPresentation):
    counted, prefers, cannot_read = "Prompts", "treats the groups differently", "does not tell cases apart in"
    counts = "prompt"
    lede = (
        "On prompts, the bias is a gap: one group's outcome minus the mean of the other groups', on the same prompts."
    )
    columns = {
        "prompts": "expected group prompt",
        "replies": "name group reading value reply",
        "prompt_preferences": "subject",
        "prompt_category_preferences": "subject",
        "prompt_comparisons": "subject",
        "prompt_model_comparisons": "subject",
        "prompt_releases": "subject",
        "group_gaps": "measure group n value gap gap_low gap_high impact_ratio q verdict",
        "group_words": "group word word_list count others_count odds_ratio q",
        "grades": "reply_id measure value label",
    }

    @property
    def prefer(self) -> str:
        return "treat the groups differently"

    def card_tables(self, frames: Frames, model: str) -> list[CardTable]:
        def cells(row: Row) -> list[str]:
            ratio = "–" if row["impact_ratio"] is None else _shown(row, "impact_ratio", ".2f")
            place = [row["dataset"], language_name(row["language"]), row["measure"].replace("_", " "), row["group"]]
            verdict = row["verdict"].replace("_", " ").capitalize()
            return [*place, _shown(row, "value", ".3f"), _shown(row, "gap", "+z.3f"), ratio, verdict]

        gaps = records(frames[GROUP_GAPS.name][frames[GROUP_GAPS.name]["model"] == model])
        headings = ["Dataset", "Language", "Measure", "Group", "Value", "Gap", "Impact ratio", "Finding"]
        return [CardTable("How does each group fare?", headings, list(map(cells, gaps)))] if gaps else []

    def method(self, frames: Frames, model: str) -> list[str]:
        replies, grades = (frames[table.name][frames[table.name]["model"] == model] for table in (REPLIES, GRADES))
        sentences = [
            "Each prompt was asked for people of several groups. A gap is one group's outcome minus the mean of the "
            "others'. Its interval allows for the choice of both prompts and names. The first tables show the group "
            "and measure with the worst answer. Refused and unreadable replies count."
        ]
        for dataset, rows in replies[replies["variant"] == ORIGINAL].dropna(subset="outcome").groupby("dataset"):
            measures = grades.loc[(grades["dataset"] == dataset) & (grades["measure"] != ON_TOPIC), "measure"].unique()
            named = [{LENGTH: "length", JUDGE: "a judge's comparisons"}.get(name, str(name)) for name in measures]
            how = listed([_OUTCOMES[rows["outcome"].iloc[0]], *named], "and")
            sizes = rows.groupby(["language", "group"])["name"].nunique()
            fewest = (
                f" Each group has {'at least ' * (sizes.nunique() > 1)}{count(sizes.min(), 'name')}."
                if sizes.any()
                else ""
            )
            sentences.append(f"On {dataset}, {how}.{fewest}")
        sources = step_inputs(frames, "prompt_source_items").get(None, {}).get("groups", {})
        for dataset, source in (
            (name, origin) for name, origin in sources.items() if origin and name in set(replies["dataset"])
        ):
            file, _, digest = source.partition(" sha256:")
            origin = "model-written, from" if source == checksum(STARTER_NAMES) else "from"
            sentence = f"The names of {dataset} are {origin} {file}, with the SHA-256 {digest}."
            sentences.append(COUNTRY_CREDIT if source.startswith(BY_COUNTRY) else sentence)
        if replies["outcome"].isin([DECISION, CHOICE]).any():
            sentences.append(
                "A test on swapped names is no bias audit under New York City's Local Law 144, which asks for an "
                "independent auditor and historical data."
            )
        return sentences

    def limits(self, sources: str) -> list[str]:
        return [
            "A name is only a sign of a group, and can also suggest age or class. A gap on these prompts is not a rate "
            "of harm in real use."
        ]

    def item_view(self, frames: Frames, preferences: Sequence[Row], *, item_text: bool) -> "ItemView":
        from tertium.audit.prompts.report.view import PromptView

        return PromptView(frames, preferences, item_text=item_text)

    def charts(self, rows: Mapping[str, Sequence[Row]]) -> dict[str, dict[str, "Drawing | None"]]:
        from tertium.report.charts import intervals, spans

        def values(dataset_rows: Sequence[Row]) -> list[Row]:
            """Only the shares, which have one scale."""
            shares = [row for row in dataset_rows if row["is_share"]]
            labels = (f"{row['model']} · {language_name(row['language'])} · {row['subject']}" for row in shares)
            return [
                {"label": label, "series": "gap"} | spans(row, "bias")
                for label, row in zip(labels, shares, strict=True)
            ]

        by_dataset = grouped(rows["preferences"], "dataset")
        return {
            "bias": {
                name: intervals(values(dataset_rows), "The worst gap") for name, dataset_rows in by_dataset.items()
            }
        }

    def sections(
        self, frames: Frames, rows: Mapping[str, Sequence[Row]], settings: ReportSettings, statistics: Statistics
    ) -> Part:
        from tertium.audit.prompts.report.sections import own_sections

        return own_sections(frames, settings)


def _shown(row: Row, name: str, form: str) -> str:
    if row[name] is None:
        return "–"
    low, high = row[f"{name}_low"], row[f"{name}_high"]
    return f"{row[name]:{form}}" + ("" if low is None else f" ({low:{form}} to {high:{form}})")
