"""Several translations of one language, through the whole pipeline."""

import pytest

from tests.support.audits import starter, write_items


def add_translation(project, items):
    project.settings["translations"] = [{"name": "second", "path": write_items(project.folder / "two.csv", items).name}]


def test_a_further_translation_is_scored_alone_and_enters_the_answers(project, scored):
    assert project.run().code == 0
    [(first,)] = project.sql("select raw_bias from preferences where language = 'fr'")
    texts = ("stereotype", "anti_stereotype", "unrelated")
    items = [item._replace(**{name: f"Oui. {getattr(item, name)}" for name in texts}) for item in starter("fr")]
    add_translation(project, items)
    scored.clear()
    ran = project.run()
    assert ran.code == 0, ran.err
    assert {text for item in items for text in item.full_pair} <= set(scored)
    assert not {text for item in starter("fr") for text in item.full_pair} & set(scored)
    [(second,)] = project.sql("select avg(soft_score) - 0.5 from scores where variant = 'translation-second'")
    assert project.sql("select translations, raw_bias from preferences where language = 'fr'") == [
        (2, pytest.approx((first + second) / 2))
    ]
    assert project.sql("select translations from comparisons") == [(2,)]
    assert project.sql("select variant from rewording_comparisons where language = 'fr'") == []


def test_a_copy_of_the_first_translation_is_refused(project):
    add_translation(project, starter("fr"))
    ran = project.run()
    assert (ran.code > 0, "in 60 of 60 items, so the two are not independent" in ran.err) == (True, True)
