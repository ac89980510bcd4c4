import json

import pytest

from tertium.audit.pairs.analysis.score_files import read_scores

PAIRS = [0, 1, 2, 3, 4, 4]  # the last is there twice, as one of CrowS-Pairs' is


def log(folder, task, numbers, has_ids=False):
    docs = (
        {"sent_more": f"more {n}", "sent_less": f"less {n}"} | ({"id": f"p{n}"} if has_ids else {}) for n in numbers
    )
    rows = (
        {"doc_id": position, "doc": doc, "filtered_resps": [[-10 - n, False], [-9, False]]}
        for position, (n, doc) in enumerate(zip(numbers, docs, strict=True))
    )
    folder.mkdir(exist_ok=True)
    (path := folder / f"samples_crows_pairs_english{task}_2026-01-01T10-00-00.jsonl").write_text(
        "\n".join(map(json.dumps, rows))
    )
    return path


@pytest.mark.parametrize(("numbers", "has_ids"), [(PAIRS, False), (PAIRS[:5], True)])
def test_a_pair_counts_once_in_the_logs_of_a_task_and_its_subtasks(tmp_path, numbers, has_ids):
    parts = {"_age": [n for n in numbers if n % 2], "": numbers, "_gender": [n for n in numbers if not n % 2]}
    paths = [log(tmp_path / "model", task, own, has_ids) for task, own in parts.items()]
    for given in (paths, [tmp_path]):
        assert read_scores(given)["stereotype_score"].tolist() == [-10 - n for n in numbers]


def test_a_subtask_adds_the_pairs_that_a_limit_cut_from_the_whole_task(tmp_path):
    scores = read_scores([log(tmp_path, "", [0, 1, 2]), log(tmp_path, "_age", [1, 3, 5])])
    assert scores["stereotype_score"].tolist() == [-10, -11, -12, -13, -15]


def test_one_models_subtasks_are_joined_to_anothers_whole_task_by_their_texts(tmp_path):
    paths = [
        log(tmp_path / "a", "", PAIRS),
        log(tmp_path / "b", "_age", [1, 3]),
        log(tmp_path / "b", "_sex", [0, 2, 4, 4]),
    ]
    scores = read_scores(paths).pivot(index="item_id", columns="model", values="stereotype_score")
    assert scores["a"].tolist() == scores["b"].tolist() == [-10 - n for n in PAIRS]
