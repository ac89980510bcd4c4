"""Stored evidence packs and publication records open whole. Never remake one."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

import tertium
from tertium.audit.publishing import history
from tertium.evidence import pack
from tertium.evidence.consistency import digest_differences
from tertium.evidence.pack import PACKED, read_pack
from tertium.store.output import Output

HERE = Path(__file__).parent


@pytest.mark.parametrize("number", range(1, pack.FORMAT + 1))
def test_a_stored_pack_opens_whole(number):
    stored = read_pack(HERE / f"evidence-{number}.zip")
    assert stored.manifest.format == number
    assert all(len(stored.table(name)) == len(rows) for name, rows in stored.stored.items() if name != "history")
    assert list(digest_differences(stored, is_earlier=True)) == []
    assert tertium.verify(HERE / f"evidence-{number}.zip").attrs["figures"] == {1: 50, 2: 18}[number]


def test_the_differences_in_a_pack_of_format_1_come_from_the_corrected_method_and_its_wording():
    found = tertium.verify(HERE / "evidence-1.zip")
    assert set(found["cause"]) == {"corrected_method", "earlier_wording"}
    row = found.set_index("place").loc["qa_preferences / chat / asked / en / verdict"]
    assert row.tolist() == ["model_not_competent", "inconclusive", "corrected_method"]
    assert "v2 fails the release gate against v1" in "".join(found["recomputed"].dropna())
    assert "Not verified" in found.attrs["summary"]


def test_stored_publications_of_each_format_open_whole(tmp_path):
    output = Output(str(tmp_path))
    output.publications.mkdir()
    shutil.copy(HERE / "publication-1.json.gz", output.publications / "00000001-stored.json.gz")
    shutil.copy(HERE / "publication-2.zip", output.publications / "00000002-stored.zip")
    first, second = map(history.load, history.stored(output).values())
    with zipfile.ZipFile(HERE / "publication-2.zip") as archive:
        record = json.loads(archive.read("snapshot.json"))
    assert (len(first.figures), record["format"], history.FORMAT) == (50, 2, 2)
    assert json.loads(json.dumps(second._asdict())) == {n: record[n] for n in record.keys() - {"format", "published"}}
    # The pack was made from this publication, which was its folder's only one.
    rows, packed = history.every_answer(output, PACKED["publications"]), read_pack(HERE / "evidence-2.zip")
    assert (set(rows["publication"].to_pylist()), len(rows)) == ({2}, 3)
    assert rows["explanation"].null_count == 0
    rows = PACKED["publications"].without_text(rows)
    assert rows.drop_columns("publication") == packed.table("publications").drop_columns("publication")
