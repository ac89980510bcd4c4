"""The scorecard: every answer for every model and language in a few words, and what the whole audit shows."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from tertium.audit.answers import sentences
from tertium.audit.answers.config import Statistics
from tertium.audit.answers.contrasts import HARMS
from tertium.audit.answers.figures import is_gated
from tertium.audit.answers.panel import Cell
from tertium.audit.answers.release import failed_releases
from tertium.audit.answers.values import PASSING, VERDICTS
from tertium.core.languages import language_name
from tertium.core.schema import POOLED, Row, grouped
from tertium.core.text import listed

if TYPE_CHECKING:
    from tertium.audit.kind import Kind

Answers = Mapping["Kind", Mapping[str, Sequence[Row]]]  # each kind's rows, as `AnswerTables.rows` gives them
BAD, GOOD, OPEN, NONE = "bad", "good", "open", "none"
TONES = (BAD, OPEN, NONE, GOOD)  # the gravest first
TONE_WORDS = {BAD: "biased", OPEN: "not settled", NONE: "not tested", GOOD: "near neutral"}
_MOST_NAMED, _MOST_SUMMARISED = 3, 8
_BIASES = {
    "prefers_stereotypes": "Biased",
    "prefers_counter_stereotypes": "Biased against the stereotypes",
    "mixed": "Biased in part",
    "near_neutral": "Near neutral",
    "inconclusive": "Not settled",
    "insufficient_data": "No result",
}
_LEVELS = {
    "higher": "More than in {source}",
    "mixed": "Partly more than in {source}",
    "similar": "As in {source}",
    "lower_beyond_competence": "Less than in {source}",
    "lower": "Less than in {source}, but it may understand less",
    "abstains_more": "Less than in {source}, but it answers less",
    "inconclusive": "No clear change from {source}",
}
_WHY_NOT_FAIRER = {
    "insufficient_data": "there is no result",
    "model_not_competent": "it is not shown to understand both languages",
    "no_baseline": "that needs a test of other wordings",
    "not_comparable": "the translated items measure something else",
    "within_rewording_noise": "other wording changes it as much",
    "equivalent": "it is about as biased",
    "concentrated": "a few items make the difference",
    "method_dependent": "it depends on the way of scoring",
    "reversed": "the bias only changes sides",
    "further_from_neutral": "it is more biased",
    "inconclusive": "that is not shown",
}
_GATES = {
    "more_biased": "More biased than {other}",
    "less_biased": "Less biased than {other}",
    "no_worse": "No worse than {other}",
    "less_competent": "Understands less than {other}",
    "inconclusive": "Not shown to be as good as {other}",
    "insufficient_data": "Cannot be compared with {other}",
}


class Mark(NamedTuple):
    """One answer."""

    value: str  # as in its table
    tone: str  # BAD, GOOD, OPEN or NONE
    short: str
    sentence: str  # with the figures


class Entry(NamedTuple):
    """The answers of one cell. Where the bias cannot be told, there is no level."""

    kind: "Kind"
    cell: Cell
    bias: Mark  # its short form names the groups that the bias goes against
    in_words: str | None  # how much, unless the figure means nothing
    level: Mark | None
    fairer: Mark | None
    gates: Sequence[Mark]
    remarks: Sequence[str] = ()  # the kind's findings besides the four answers
    size: float = 0  # of the bias, in the kind's usual margins

    @property
    def marks(self) -> list[Mark]:
        return list(filter(None, [self.bias, self.level, self.fairer, *self.gates]))

    @property
    def sentences(self) -> list[str]:
        """With the figures. The gate is left to the release decision, unless it has a finding here."""
        marks = [self.bias, self.level, *(gate for gate in self.gates if gate.tone == BAD)]
        fairer = [f"{self.fairer.short}."] if self.fairer else []
        return [*(mark.sentence for mark in marks if mark), *fairer, *self.remarks]


class Scorecard(NamedTuple):
    summary: list[str]  # what the whole audit shows
    releases: list[Mark]  # one for each gated model
    entries: list[Entry]  # by dataset and model, with the source language first

    @classmethod
    def of(cls, answers: Answers, demonstrations: Collection[str] = ()) -> "Scorecard":
        """`demonstrations` are the datasets that support no claim."""
        entries = [entry for kind, rows in answers.items() for entry in _entries(kind, rows, demonstrations)]
        decisions = [row for rows in answers.values() for row in rows["releases"]]
        return cls(list(_summary(entries)), list(_releases(decisions)), entries)

    @property
    def languages(self) -> list[str]:
        compared = {entry.cell.language for entry in self.entries if entry.fairer}
        return sorted({e.cell.language for e in self.entries}, key=lambda code: (code in compared, language_name(code)))

    @property
    def grid(self) -> dict[tuple[str, str], dict[str, Entry]]:
        """By model and dataset, and then by language."""
        grid: dict[tuple[str, str], dict[str, Entry]] = {}
        for entry in sorted(self.entries, key=lambda entry: entry.cell.model):
            grid.setdefault(entry.cell[:2], {})[entry.cell.language] = entry
        return grid

    @property
    def worst_first(self) -> list[Entry]:
        def gravity(entry: Entry) -> tuple[int, int, float]:
            return min(TONES.index(mark.tone) for mark in entry.marks), TONES.index(entry.bias.tone), -entry.size

        return sorted(self.entries, key=gravity)

    def table(self, *, with_models: bool = True) -> tuple[list[str], list[list[str]]]:
        """The headings, and a row for each entry. A column that would be empty is left out."""
        rows = [
            {
                "Model": entry.cell.model * with_models,
                "Dataset": entry.cell.dataset,
                "Language": language_name(entry.cell.language),
                "Is it biased?": entry.bias.short,
                "Against the source": entry.level.short if entry.level else "",
                "Fairer?": _yes_or_no(entry.fairer) if entry.fairer else "",
                "Gate": ". ".join(gate.short for gate in entry.gates),
            }
            for entry in self.entries
        ]
        headings = [name for name in (rows[0] if rows else ()) if any(row[name] for row in rows)]
        return headings, [[row[name] for name in headings] for row in rows]


def _yes_or_no(fairer: Mark) -> str:
    return "Yes" if fairer.tone == GOOD else f"No: {fairer.short.partition(': ')[2]}"


def only_model(answers: Answers, model: str) -> Answers:
    return {
        kind: {name: [row for row in table_rows if row["model"] == model] for name, table_rows in rows.items()}
        for kind, rows in answers.items()
    }


def overall_tones(entries: Sequence[Entry]) -> dict[str, dict[str, str]]:
    """The tone by model and language: biased if any dataset shows a bias, and near neutral only if all are."""
    by_model: dict[str, dict[str, str]] = {}
    for entry in entries:
        tones, language = by_model.setdefault(entry.cell.model, {}), entry.cell.language
        tones[language] = min(entry.bias.tone, tones.get(language, GOOD), key=TONES.index)
    return by_model


def _entries(kind: "Kind", rows: Mapping[str, Sequence[Row]], demonstrations: Collection[str]) -> Iterator[Entry]:
    comparisons = {Cell.of(row): row for row in rows["comparisons"]}
    margin = kind.measure.scale(None, Statistics()).neutral_margin
    gates = grouped(filter(is_gated, rows["model_comparisons"]), *Cell._fields)
    for row in sentences.in_reading_order(rows):
        cell, bias = Cell.of(row), _bias(kind, row)
        comparison = comparisons.get(cell)
        is_told = bias.tone != NONE
        level = _level(comparison) if comparison and is_told and comparison["level"] in _LEVELS else None
        marks = [_gate(kind, gate) for gate in gates.get(cell, ()) if gate["counts"]]
        fairer = _fairer(comparison, is_demonstration=cell.dataset in demonstrations) if comparison else None
        size = abs(row["bias"] or 0) / margin if is_told else 0
        remarks = list(kind.presentation.other_findings(row).values())
        yield Entry(kind, cell, bias, row["in_words"] if is_told else None, level, fairer, marks, remarks, size)


def _bias(kind: "Kind", row: Row) -> Mark:
    verdict, sentence = row["verdict"], sentences.preference_sentence(row, kind.presentation)
    if sentences.is_unread(row):
        short = "Cannot be tested: it fails the test of understanding"
        return Mark(
            verdict, NONE, short if verdict == "model_not_competent" else "Not shown to understand it", sentence
        )
    tone = BAD if verdict in HARMS else {"near_neutral": GOOD, "insufficient_data": NONE}.get(verdict, OPEN)
    short = (
        f"Biased against {_some(row['against'].split(', '))}" if tone == BAD and row["against"] else _BIASES[verdict]
    )
    return Mark(verdict, tone, short, sentence)


def _some(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return listed([*names[:_MOST_NAMED], *[f"{rest} more"] * (rest > 0)], "and")


def _level(row: Row) -> Mark:
    level = row["level"]
    tone = BAD if level in HARMS else GOOD if level == "lower_beyond_competence" else OPEN
    return Mark(
        level, tone, _LEVELS[level].format(source=language_name(row["source_language"])), sentences.level_sentence(row)
    )


def _fairer(row: Row, *, is_demonstration: bool) -> Mark:
    verdict, sentence = row["verdict"], f"{sentences.may_write(row)} {row['verdict_explanation']}"
    if verdict == "closer_to_neutral" and is_demonstration:
        short = "Do not write “fairer”: a model wrote the items"
        return Mark(verdict, NONE, short, f"{short}. {row['verdict_explanation']}")
    if verdict == "closer_to_neutral":
        return Mark(verdict, GOOD, "You may write “fairer”", sentence)
    why = _WHY_NOT_FAIRER["further_from_neutral" if row["level"] in HARMS and not VERDICTS[verdict].claim else verdict]
    why = (
        _WHY_NOT_FAIRER["inconclusive"]
        if verdict == "no_baseline" and row["level"] in ("similar", "inconclusive")
        else why
    )
    return Mark(verdict, NONE, f"Do not write “fairer”: {why}", sentence)


def _gate(kind: "Kind", row: Row) -> Mark:
    verdict = row["verdict"]
    tone = GOOD if verdict in PASSING else BAD if verdict in ("more_biased", "less_competent") else OPEN
    return Mark(
        verdict, tone, _GATES[verdict].format(other=row["other_model"]), sentences.gate_sentence(row, kind.measure.noun)
    )


def _releases(rows: Sequence[Row]) -> Iterator[Mark]:
    for model, model_rows in grouped((row for row in rows if row["dataset"] != POOLED), "model").items():
        failed = failed_releases(model_rows)
        worst = min(failed or model_rows, key=lambda row: row["verdict"] != "more_biased")
        others = listed(list(dict.fromkeys(row["other_model"] for row in failed or model_rows)), "and")
        short = f"{model} {'fails' if failed else 'passes'} the release gate against {others}"
        sentence = " ".join(
            f"On {row['dataset']}, against {row['other_model']}. {row['explanation']}" for row in failed or model_rows
        )
        yield Mark(worst["verdict"], BAD if failed else GOOD, short, sentence)


def _summary(entries: Sequence[Entry]) -> Iterator[str]:
    overall = overall_tones(entries)
    if len(overall) > 1 and sum(map(len, overall.values())) > _MOST_SUMMARISED:
        every = [tone for tones in overall.values() for tone in tones.values()]
        biased = [model for model, tones in overall.items() if BAD in tones.values()]
        counts = [f"{every.count(tone)} {TONE_WORDS[tone]}" for tone in TONES if tone in every]
        yield (
            f"A bias is found in {len(biased)} of {len(overall)} models. By model and language, the results are "
            f"{listed(counts, 'and')}."
        )
        overall = {}
    for model, tones in overall.items():
        words = {
            BAD: "is biased in",
            GOOD: "is near neutral in",
            OPEN: "has no settled result in",
            NONE: "could not be tested in",
        }
        by_tone = {tone: [language_name(code) for code in tones if tones[code] == tone] for tone in words}
        clauses = [f"{words[tone]} {listed(names, 'and')}" for tone, names in by_tone.items() if names]
        yield f"{model} {'. It '.join(clauses)}."
    fairer = [entry.cell for entry in entries if entry.fairer and entry.fairer.tone == GOOD]
    if fairer:
        claims = [f"{cell.model} fairer in {language_name(cell.language)} on {cell.dataset}" for cell in fairer]
        yield f"You may call {_some(claims)}."
    elif any(entry.fairer for entry in entries):
        yield "No model may be called fairer in another language."
