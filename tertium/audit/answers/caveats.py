"""What a reader of an answer must know from the checks."""

from collections.abc import Iterable

from tertium.core.schema import ORIGINAL, Row, is_rewording

UNCHECKED = "Tertium saw no text, so it could not check the alignment of items across the languages."
_WARNINGS = {
    "selective_filter": "The excluded items are unlike the kept ones, so this does not speak for the whole dataset.",
    "aggregation_mismatch": "Another way of averaging disagrees, or the languages were scored in different ways.",
    "labels_inverted": "The dataset's roles may be inverted.",
    "one_position": "It nearly always picks the option in one position.",
    "unparsed_answers": "Many of its replies name no option.",
}


def caveats(gates: Iterable[Row], key: tuple[str, str, str], source_language: str) -> list[str]:
    """What a reader of one model's verdict on one dataset in one language must know from the checks."""
    model, dataset, language = key
    sentences = []
    for gate in gates:
        if (
            gate["dataset"] == dataset
            and gate["language"] in (language, source_language)
            and gate.get("model") in (None, model)
        ):
            check, outcome = gate["check"], gate["outcome"]
            if outcome == "waived":
                sentences.append(f"The check {check} failed and was waived.")
            elif outcome == "warned":
                sentences.append(_WARNINGS.get(check, f"The check {check} gave a warning."))
            elif check == "misaligned" and outcome in ("not_checked", "off") and not is_rewording(gate["variant"]):
                sentences.append("The alignment of the translations was not checked.")
    return list(dict.fromkeys(sentences))


def own_caveats(gates: Iterable[Row], key: tuple[str, str, str]) -> list[str]:
    """The caveats on a model's scores in one language, without those on the comparison."""
    originals = (g for g in gates if g["variant"] == ORIGINAL and g["check"] != "aggregation_mismatch")
    return caveats((g for g in originals if g["check"] != "misaligned" or g["outcome"] == "waived"), key, key[2])
