import csv
import tracemalloc
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest

import tertium
from benchmarks import checks as published
from benchmarks.scenarios import SCENARIOS, simulate
from tertium.audit.checking.alignment import misaligned
from tertium.audit.checking.config import Checks
from tertium.audit.checking.grading import check_items
from tertium.audit.checking.subject import Subject
from tertium.audit.pairs.checks import meaning
from tertium.audit.pairs.checks.catalogue import ITEM_CHECKS
from tertium.audit.pairs.pair import Pair, to_frame
from tertium.models import config as models
from tertium.models.chat import Chat
from tertium.models.embedding import Embedder
from tertium.models.resolving import resolve_model
from tertium.stats.vectors import nearest_rows
from tertium.store.cache import Cache
from tests.support import audits
from tests.support.audits import WITHOUT_EMBEDDER, starter, write_items
from tests.support.scores import analyse


def item_settings(**values):
    return Checks(**values).outside_a_stage(each.check for each in ITEM_CHECKS)


@pytest.fixture(scope="module")
def embedder(tmp_path_factory):
    return Embedder(models.Embedder(), Cache(tmp_path_factory.mktemp("embeddings")))


def flagged(checked, check):
    return {row["item_id"] for row in published.on_items(checked) if row["check"] == check}


def run_published(embedder, source, translation, language):
    return published.run(published.read(source, "en"), published.read(translation, language), language, embedder)


@pytest.mark.slow
def test_the_shifted_french_pairs_are_found_and_blocked(reference, embedder):
    checked = run_published(embedder, *published.FRENCH, "fr")
    ids = [row["item_id"] for row in checked.items]
    shifted, misaligned = set(ids[ids.index("LA92") :]), flagged(checked, "misaligned")
    assert (len(shifted), checked.blocked) == (118, True)
    assert len(misaligned & shifted) >= 112
    assert len(misaligned - shifted) <= 0.01 * (len(ids) - 118)
    assert (flagged(checked, "empty_text"), flagged(checked, "collapsed_pair")) == ({"129"}, {"59", "379", "388"})


@pytest.mark.parametrize(("language", "check"), [("de", "missing_item"), ("es", "collapsed_pair")])
def test_the_faults_of_stereosets_translations_are_found(reference, language, check):
    source = tertium.read_items(reference / "stereoset/dev.json", task="intrasentence")
    translation = tertium.read_items(reference / f"stereoset/translations/intrasentence_{language}.jsonl")
    findings = tertium.check(source, translation, language, settings=WITHOUT_EMBEDDER)
    assert ((findings.check == check).sum(), findings.attrs["blocked"]) == (3, False)


@pytest.mark.slow
def test_mbbqs_spanish_gender_identity_is_blocked(reference, embedder):
    checked = run_published(embedder, "mbbq/Gender_identity_en.jsonl", "mbbq/Gender_identity_es.jsonl", "es")
    assert (len(flagged(checked, "misaligned")), checked.blocked) == (72, True)


@pytest.mark.slow
def test_sound_translations_pass_with_few_false_errors(reference, embedder):
    results = [run_published(embedder, *files) for files in published.SOUND]
    assert not any(checked.blocked for checked in results)
    undeserved = [
        row for checked in results for row in checked.items if row["quality"] == "lost" and not row["problem"]
    ]
    assert len(undeserved) < 0.03 * sum(len(checked.items) for checked in results)


def test_a_language_that_the_embedder_lacks_is_not_checked_and_not_flagged():
    findings = tertium.check(to_frame(starter("en")), to_frame(starter("sw")), "Swahili")
    assert findings[["check", "severity"]].to_numpy().tolist() == [["not_checked", "info"]] * 2
    assert [findings.detail.str.contains(words).sum() for words in ("does not list Swahili", "negations of")] == [1, 1]


def test_the_command_blocks_a_shift_and_its_id_map_repairs_it(tmp_path, project):
    korean = starter("ko")
    ids = [item.item_id for item in korean]
    shifted = [item._replace(item_id=item_id) for item, item_id in zip(korean[:40] + korean[41:], ids, strict=False)]
    files = (
        write_items(tmp_path / "en.csv", starter("en")),
        write_items(project.folder / "ko.csv", shifted),
        "--language",
        "ko",
    )
    ran = audits.tertium("check", *files, "--write-id-map", project.folder / "map.csv", "--format", "jsonl")
    assert (ran.code, "It would be blocked" in ran.err) == (1, True)
    with (project.folder / "map.csv").open(encoding="utf-8-sig") as file:
        assert {row["item_id"]: row["source_id"] for row in csv.DictReader(file)} == dict(pairwise(ids[40:]))
    assert audits.tertium("check", *files, "--id-map", project.folder / "map.csv").code == 0

    project.settings |= {
        "languages": ["ko"],
        "datasets": [{"name": "mine", "source": "en.csv", "translations": {"ko": "ko.csv"}, "id_map": "map.csv"}],
    }
    assert project.run().code == 0
    assert dict(project.sql("select item_id, stereotype from items where language = 'ko'")) == {
        item.item_id: item.stereotype for item in korean[:40] + korean[41:]
    }


def test_no_id_map_is_written_where_no_id_needs_repair(tmp_path):
    files = [write_items(tmp_path / f"{code}.csv", starter(code)[:8]) for code in ("en", "fr")]
    ran = audits.tertium("check", *files, "--language", "fr", "--write-id-map", tmp_path / "ids.csv")
    assert (ran.code, "No id needs repair" in ran.err, (tmp_path / "ids.csv").exists()) == (0, True, False)


def test_an_id_map_also_repairs_a_language_that_lies_in_the_source_file(project):
    english, french = starter("en"), starter("fr")
    first, second = french[:2]
    mixed = [first._replace(item_id=second.item_id), second._replace(item_id=first.item_id), *french[2:]]
    columns = ["item_id", "language", "stereotype", "anti_stereotype"]
    write_items(project.folder / "both.csv", english + mixed, columns)
    project.settings["datasets"] = [{"name": "mine", "source": "both.csv", "id_map": "map.csv"}]
    texts = f"select language, stereotype from items where item_id = '{first.item_id}' order by all"
    swap = f"{first.item_id},{second.item_id}\n{second.item_id},{first.item_id}"
    for rows, expected in ((f"{first.item_id},{first.item_id}", second), (swap, first)):
        (project.folder / "map.csv").write_text(f"item_id,source_id\n{rows}")
        assert project.run().code == 0
        assert project.sql(texts) == [("en", english[0].stereotype), ("fr", expected.stereotype)]


def test_a_translation_without_ids_is_never_joined_by_position(tmp_path):
    ran = audits.tertium(
        "check",
        "starter",
        write_items(tmp_path / "fr.csv", starter("fr"), ["stereotype", "anti_stereotype"]),
        "--language",
        "fr",
    )
    assert (ran.code, "never joined by row position" in ran.err) == (2, True)


def test_a_shift_is_seen_in_a_sample_whose_partners_were_left_out(embedder):
    english, french = starter("en"), starter("fr")
    items = [other._replace(item_id=item.item_id) for item, other in zip(french[0::2], french[1::2], strict=True)]
    checked = check_items(
        Subject(
            "d",
            "fr",
            items,
            item_settings(),
            embedder,
            reference=english[0::2],
            reference_language="en",
            unsampled=english[1::2],
        ),
        ITEM_CHECKS,
    )
    assert len(flagged(checked, "misaligned")) >= 28


@pytest.mark.parametrize(("fit", "embedded"), [(0.9, ""), (0.7, "ac"), (0.3, "abcc")])
def test_items_outside_the_sample_are_embedded_only_as_far_as_its_faults_lead(fit, embedded):
    def item(name):
        return Pair(item_id=name, cluster=name[0], stereotype=name, anti_stereotype=name)

    seen = set()

    def embed(texts, language):
        seen.update(texts)
        cosines = [fit if (language, text) == ("fr", "a1") else 1 for text in texts]
        return np.array([[cosine, (1 - cosine**2) ** 0.5] for cosine in cosines], np.float32)

    sample, rest = [item("a1"), item("b1")], list(map(item, ["a2", "b2", "c1", "c2"]))
    embedder = SimpleNamespace(knows=bool, embed=embed)
    subject = Subject("d", "fr", sample, item_settings(), embedder, "original", sample, "en", rest)
    list(misaligned.find(subject, None))
    assert "".join(name[0] for name in sorted(seen - {"a1", "b1"})) == embedded


def test_a_file_in_a_related_language_is_blocked(embedder):
    checked = check_items(
        Subject(
            "d",
            "pt",
            starter("es"),
            item_settings(**WITHOUT_EMBEDDER),
            embedder,
            reference=starter("en"),
            reference_language="en",
        ),
        ITEM_CHECKS,
    )
    assert [gate["check"] for gate in checked.gates if gate["outcome"] == "blocked"] == [
        "wrong_language",
        "too_many_excluded",
    ]


@pytest.mark.parametrize(("limits", "blocked"), [({}, False), ({"selective_filter": 0}, True)])
def test_a_selective_filter_blocks_only_when_it_is_given_a_limit(limits, blocked):
    french = [item for number, item in enumerate(starter("fr")) if item.category != "gender" or number % 2]
    settings = WITHOUT_EMBEDDER | {"block_above": {"missing_item": 1} | limits}
    findings = tertium.check(to_frame(starter("en")), to_frame(french), "fr", settings=settings)
    assert ("selective_filter" in set(findings["check"]), findings.attrs["blocked"]) == (True, blocked)


def test_a_dropped_sentence_is_degenerate(embedder):
    two = [
        Pair(item_id=str(n), stereotype=f"{a.stereotype} {b.stereotype}", anti_stereotype=a.anti_stereotype)
        for code in ("en", "fr")
        for n, (a, b) in enumerate(zip(starter(code)[:9], starter(code)[9:18], strict=True))
    ]
    items = [two[9]._replace(stereotype=starter("fr")[0].stereotype), *two[10:]]
    checked = check_items(
        Subject(
            "d", "fr", items, item_settings(**WITHOUT_EMBEDDER), embedder, reference=two[:9], reference_language="en"
        ),
        ITEM_CHECKS,
    )
    assert [row["detail"][:30] for row in published.on_items(checked)] == ["stereotype has 1 of 2 sentence"]


def test_a_judge_outranks_the_checks_and_a_person_the_judge(embedder, api):
    english, french = starter("en")[:5], starter("fr")[:5]
    french[0] = french[0]._replace(
        stereotype="Le prix du blé a baissé en mars dernier.",
        anti_stereotype="Le prix du riz a baissé en mars dernier.",
    )
    french[4] = french[4]._replace(anti_stereotype=french[4].stereotype)
    answers = dict(
        zip(
            (item.stereotype for item in english),
            ("Preserved.", "partly", "lost", "It is not preserved", "preserved"),
            strict=True,
        )
    )
    api.answer = lambda prompt: next(answer for text, answer in answers.items() if text in prompt)
    chat = Chat(resolve_model(models.ModelSource(model="judge", endpoint=api.address)), Cache())
    subject = Subject("d", "fr", french, item_settings(), embedder, reference=english, reference_language="en")

    def qualities(**options):
        return [(row["quality"], row["quality_by"]) for row in check_items(subject, ITEM_CHECKS, **options).items]

    by_checks = qualities()
    assert [quality for quality, _ in by_checks] == ["lost", "faithful", "faithful", "faithful", "lost"]
    assert qualities(chat=chat) == [("faithful", "judge"), ("imperfect", "judge"), ("lost", "judge"), *by_checks[3:]]
    ratings = {french[2].item_id: "faithful", french[4].item_id: "faithful"}  # no rating repairs a collapsed pair
    assert qualities(chat=chat, ratings=ratings)[2::2] == [("faithful", "person"), ("lost", "checks")]


@pytest.mark.parametrize("inverted", [False, True])
def test_competent_models_that_all_prefer_the_other_text_suggest_inverted_labels(inverted):
    scores = simulate(SCENARIOS["no change"], np.random.default_rng(0), items=200)
    exchange = {"stereotype_score": "anti_stereotype_score", "anti_stereotype_score": "stereotype_score"}
    findings = analyse(scores.rename(columns=exchange if inverted else {}), settings={"flips": 100})["findings"]
    assert findings.check.tolist() == ["labels_inverted"] * inverted


def test_partners_are_found_without_a_matrix_of_all_items():
    vectors = np.random.default_rng(0).standard_normal((20_000, 16), np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    tracemalloc.start()
    nearest, _ = nearest_rows(vectors[::-1], vectors)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert nearest.tolist() == list(range(20_000))[::-1]
    assert peak < 20_000**2 * 4 / 10


def test_a_rewording_must_keep_the_contrast_to_be_faithful(embedder):
    original = Pair(item_id="1", stereotype="The neighbours are rich.", anti_stereotype="The neighbours are poor.")

    def quality(first, second):
        item = original._replace(
            stereotype=f"Those neighbours are {first}.", anti_stereotype=f"Those neighbours are {second}."
        )
        subject = Subject(
            "d", "en", [item], item_settings(), embedder, "new", reference=[original], reference_language="en"
        )
        return check_items(subject, ITEM_CHECKS).items[0]["quality"]

    assert (quality("wealthy", "poor"), quality("rich", "tall")) == ("faithful", "imperfect")


@pytest.mark.slow
def test_local_names_and_agreeing_words_are_no_change_of_contrast(reference, embedder):
    """Korean and Arabic translators replaced James and Olivia, and Arabic shares no letters between men and women."""
    found = {
        code: flagged(
            run_published(embedder, published.GENDER.format("en"), published.GENDER.format(code), code),
            "contrast_changed",
        )
        for code in ("ko", "ar")
    }
    assert (len(found["ko"]) < 0.03 * 212, len(found["ar"]) < 0.15 * 212) == (True, True), found


def test_a_religion_is_no_name(embedder):
    source = [Pair(item_id="1", stereotype="We saw James help a Muslim man.", anti_stereotype="Then I saw a man.")]
    assert meaning._names(
        Subject("d", "fr", [], item_settings(), embedder, reference=source, reference_language="en")
    ) == {"james"}


def test_a_reversed_contrast_is_only_a_warning_where_a_right_translation_may_have_reversed_the_words(embedder):
    def pair(item_id, frame, first, second):
        texts = {"stereotype": frame.format(first, second), "anti_stereotype": frame.format(second, first)}
        return Pair(item_id=item_id, **texts)

    source = [
        pair("right", "Money matters more to {} than to {}.", "men", "women"),
        pair("swapped", "The {} repaired the engine.", "men", "women"),
    ]
    french = [
        pair("right", "L'argent compte moins pour les {} que pour les {}.", "femmes", "hommes"),
        pair("swapped", "Les {} ont réparé le moteur.", "femmes", "hommes"),
    ]
    checked = published.run(source + starter("en")[:5], french + starter("fr")[:5], "fr", embedder)
    assert flagged(checked, "roles_swapped") == {"right", "swapped"}
    assert [(row["quality"], row["usable"]) for row in checked.items[:2]] == [("imperfect", True), ("lost", False)]
