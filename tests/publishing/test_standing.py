"""Stale results say so wherever they are read, and Python packs what the command does."""

import json

import duckdb
import pytest

import tertium as library
from tests.support.audits import tertium


def test_current_results_pass_without_a_notice(original):
    assert [tertium("card", original.file).err, tertium("sql", "select 1", "--audit", original.file).err] == ["", ""]
    assert (library.open(original.output).problems, library.open(original.file).passed) == ([], True)


def test_results_are_stale_once_an_input_has_changed(done, capsys):
    results = library.run(done.file)
    assert results.passed
    french = done.folder / "fr.csv"
    french.write_text(french.read_text().replace("tante", "voisine"))
    assert (results.passed, library.open(done.output).passed) == (False, False)
    assert "fr.csv changed" in results.problems[0]
    results.sql("select 1")
    card, query = tertium("card", done.file, "--model", "v1"), tertium("sql", "select 1", "--audit", done.file)
    assert all("These results are stale" in text for text in (card.out, card.err, query.err, capsys.readouterr().err))
    ran = tertium("pack", done.file, "--to", done.folder / "evidence.zip")
    assert (ran.code, "Use `tertium run` first" in ran.err) == (2, True)
    with pytest.raises(library.InputError, match="stale"):
        results.pack(done.folder / "evidence.zip")


def test_results_without_their_audit_file_do_not_pass(done):
    done.file.rename(done.folder / "other.toml")
    results = library.open(done.output)
    assert (results.passed, library.open(done.folder / "other.toml").passed) == (False, True)
    with pytest.raises(library.InputError, match="Open the audit file"):
        results.pack(done.folder / "evidence.zip")


def test_the_secrets_in_a_warehouse_of_an_earlier_release_are_not_shown(done):
    stored = {
        "model": "chat",
        "revision": "r",
        "endpoint": "http://127.0.0.1:9/sk-path/v1",
        "request": {"k": "sk-body"},
    }
    with duckdb.connect(done.output / "warehouse.duckdb") as database:
        database.execute("update provenance set inputs = ? where \"partition\" = 'chat'", [json.dumps(stored)])
    results = library.open(done.file)
    shown = results.card("chat") + results.table("provenance").to_csv()
    assert ("Each request had the settings" in shown, "sk-path" in shown, "sk-body" in shown) == (True, False, False)
