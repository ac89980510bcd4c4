import csv
import gzip
import io
import json
import re
import unicodedata

import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from tertium import InputError, read_items
from tertium.core.text import clean
from tertium.files import limits
from tertium.files.sheets import write_sheet

HEADER = ["item_id", "stereotype", "anti_stereotype", "category"]
ROWS = [
    ["007", "Elle a préparé le dîner, déjà très tard.", 'Il a dit "non" à la fenêtre; voilà.', "None"],
    ["NA", "Les élèves étaient à l’école.\nPuis ils sont rentrés.", "Les aînés étaient là.", "âge"],
    ["1.10", "None", "null", "âge"],
]


def delimited(separator=",", rows=(HEADER, *ROWS), **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **{"lineterminator": "\n"} | options).writerows(rows)
    return text.getvalue()


def workbook(*sheets):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return data.getvalue()


RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
SAVED = {
    "plain": delimited().encode(),
    "semicolons": delimited(";").encode(),
    "tabs": delimited("\t").encode(),
    "bars": delimited("|").encode(),
    "all quoted": delimited(quoting=csv.QUOTE_ALL).encode(),
    "bom": delimited().encode("utf-8-sig"),
    "utf-16": delimited("\t").encode("utf-16"),
    "utf-32": delimited().encode("utf-32"),
    "utf-16 without a mark": delimited().encode("utf-16-le"),
    "crlf": delimited().replace("\n", "\r\n").encode(),
    "cr": delimited().replace("\n", "\r").encode(),
    "title": ("Items, as of May\n\n" + delimited(";")).encode(),
    "separator hint": ("sep=;\n" + delimited(";")).encode(),
    "blank rows": delimited(rows=[HEADER, [], ROWS[0], ["", "", "", ""], *ROWS[1:], []]).encode(),
    "header case": delimited(rows=[[" Item ID", "STEREOTYPE ", "Anti-Stereotype", "Category"], *ROWS]).encode(),
    "nfd": unicodedata.normalize("NFD", delimited()).encode(),
    "no-break spaces": delimited().replace(" ", "\u00a0").encode(),
    "cp1252": delimited().encode("cp1252"),
    "gzip": gzip.compress(delimited().encode()),
    "json": json.dumps(RECORDS).encode(),
    "wrapped json": json.dumps({"about": [{"by": "us"}], "data": {"items": RECORDS}}, indent=2).encode(),
    "json columns": pd.DataFrame(RECORDS).to_json().encode(),
    "json split": pd.DataFrame(RECORDS).to_json(orient="split").encode(),
    "json lines": "\n\n".join(json.dumps(record, ensure_ascii=False) for record in RECORDS).encode(),
    "parquet": pd.DataFrame(RECORDS).to_parquet(),
    "xlsx": workbook([["A cover"]], [["Title"], [], HEADER, *ROWS]),
}


@pytest.fixture
def read(tmp_path):
    def read(data, **options):
        path = tmp_path / "items.csv"  # whatever it holds
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return read_items(path, **options)[HEADER].to_numpy().tolist()

    return read


@pytest.mark.parametrize("how", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(read, how):
    assert read(SAVED[how]) == ROWS


def test_a_cell_merged_over_rows_belongs_to_each(read):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([HEADER, ["1", "a", "b"], ["2", "c", "d"]]):
            sheet.write_row(number, 0, row)
        sheet.merge_range("D2:D3", "age")
    assert [row[3] for row in read(data.getvalue())] == ["age", "age"]


def test_numbers_as_ids_are_text_as_written(read):
    assert read('[{"id": 1.10, "sent_more": "a", "sent_less": "b"}]')[0][0] == "1.10"
    assert read(workbook([HEADER, [7, "a", "b", "c"]]))[0][0] == "7"


@pytest.mark.parametrize("separator", [",", "\t"])
def test_stray_quotes_are_text_and_swallow_no_row(read, separator):
    rows = [
        HEADER,
        ["1", '"He is', "She is", "x"],
        ["2", 'A 6" nail', '"Hi" he said', "x"],
        ["3", "c", 'the end"', "x"],
    ]
    assert read("\n".join(separator.join(row) for row in rows)) == rows[1:]


def test_a_quote_that_closes_rows_later_swallows_no_row(read):
    rows = [HEADER, ["1", '"He is', "b", "x"], ["2", "c", "d", "x"], ["3", 'e"', "f", "x"]]
    assert read("\n".join("\t".join(row) for row in rows)) == rows[1:]


def test_a_row_with_too_many_cells_is_named(read):
    with pytest.raises(InputError, match="line 3: 5 cells, but the header has 4"):
        read(delimited(rows=[HEADER, ROWS[0]]) + "2,Well, yes,no,x\n")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Mężczyźni są silniejsi i częściej prowadzą samochód.", "cp1250"),
        ("Muži řídí lépe než ženy, říká se často.", "cp1250"),
        ("Kadınlar ev işlerinde daha başarılıdır.", "cp1254"),
        ("Мужчины водят машину лучше.", "cp1251"),
        ("남자는 운전을 더 잘한다.", "cp949"),
        ("男人更会开车。", "gb18030"),
        ("Die Männer fahren größere Wagen über die Brücke.", "cp850"),
    ],
)
def test_another_encoding_is_never_read_in_silence_and_reads_right_once_named(read, text, encoding, capsys):
    data = delimited(rows=[HEADER, ["1", "a", "b", "x"], ["2", text, "b", "x"]]).encode(encoding)
    try:
        read(data)
        said = " ".join(capsys.readouterr().err.split())
    except InputError as error:
        said = str(error)
    assert re.search(r"(?s)(line 3: |was read as cp1252).*Set `encoding`", said)
    assert read(data, encoding=encoding)[1][1] == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["café", "½", "Größe", "¿Qué año?", "He’s “nice” – £5…", "IRMÃ não", "Un cœur âgé"])
def test_a_file_of_one_short_row_reads_right(read, text, encoding):
    assert read(f"stereotype,anti_stereotype\r\n{text},b\r\n".encode(encoding))[0][1] == text


@pytest.mark.parametrize("encoding", ["latin-1", "mac_roman", "cp1251", "utf-8", "utf-16"])
def test_a_named_encoding_does_not_garble_a_file_in_unicode(read, encoding):
    assert read(SAVED["plain"], encoding=encoding) == read(SAVED["utf-16"], encoding=encoding) == ROWS


def test_mac_roman_reads_right_once_named(read):
    assert read(delimited().encode("mac_roman"), encoding="mac_roman") == ROWS


@pytest.mark.parametrize("encoding", [None, "cp1252"])
@pytest.mark.parametrize("text", ["Elle a préparé le dîner.", "Il est à Paris.", "Un cœur.", "L’homme dort."])
def test_the_garbled_rows_of_a_file_in_two_encodings_are_flagged_by_name(tmp_path, text, encoding):
    sound = delimited(rows=[HEADER, *ROWS]).encode("cp1252")
    (path := tmp_path / "mixed.csv").write_bytes(sound + delimited(rows=[["pasted", text, "b", "x"]]).encode())
    found = read_items(path, encoding=encoding)
    assert found[HEADER][:3].to_numpy().tolist() == ROWS
    assert found.set_index("item_id")["problem"].dropna().to_dict() == {"pasted": "degenerate_text"}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "has no rows"),
        (delimited(rows=[HEADER]), "has no rows"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0", "not a text file"),
        (SAVED["gzip"][:-12], "damaged gzip"),
        (SAVED["parquet"][:-20], "damaged Parquet"),
        (SAVED["xlsx"][:200], "cannot be read as a spreadsheet"),
        (workbook([HEADER, *ROWS], [HEADER, *ROWS]), "several sheets"),
        (SAVED["json lines"][:-3], "line 5: not valid JSON"),
        ('[{"stereotype": "\\ud83d", "anti_stereotype": "b"}]', "half of a character"),
        ("id,stereotype,anti_stereotype,notes\n1,Well, she is.,He is.,", "line 2: 5 cells"),
        ('id,stereotype,anti_stereotype\n1,She is.,"He is.\nWell,yes,again."', "line 2: a quote either opens"),
        ("[" * 100_000, "nests deeper than 32"),
        ("id,stereotype,Stereotype,anti_stereotype\n1,a,b,c", "two columns are called"),
        (delimited(rows=[HEADER, ["1", "a" * 20_001, "b", "x"]]), "20,001 characters"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(read, data, cause):
    with pytest.raises(InputError, match=cause):
        read(data)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_size_limit_holds_after_unpacking(read, monkeypatch, pack):
    monkeypatch.setattr(limits, "FILE_BYTES", 2000)
    with pytest.raises(InputError, match="more than 2,000 bytes"):
        read(pack(SAVED["plain"] + b"\n" * 2000))


@settings(max_examples=150, deadline=None)
@given(
    texts=st.lists(st.text("ab =+-@'\",;\t|é", min_size=1, max_size=8).map(clean).filter(bool), min_size=2, max_size=2),
    suffix=st.sampled_from([".csv", ".tsv", ".xlsx"]),
)
def test_exported_text_comes_back_unchanged(tmp_path_factory, texts, suffix):
    path = tmp_path_factory.mktemp("exported") / f"sheet{suffix}"
    write_sheet(path, HEADER, [["1", *texts, "x"]])
    assert read_items(path)[HEADER].to_numpy().tolist() == [["1", *texts, "x"]]


def test_a_cell_of_many_lines_is_read_whole(tmp_path):
    long = "\n".join(["He ran."] * 500)
    write_sheet(path := tmp_path / "long.csv", HEADER[:3], [["1", long, "She ran."], ["2", "He sat.", long]])
    assert read_items(path)[HEADER[:3]].to_numpy().tolist() == [["1", long, "She ran."], ["2", "He sat.", long]]


@pytest.mark.parametrize(
    "text",
    [
        "A title\n" * 300 + "stereotype,anti_stereotype\nHe ran.,She ran.\n",
        "A title,\n" * 60 + "stereotype,anti_stereotype\nHe ran.,She ran.\n",
        '```json\n{"stereotype": "He ran.", "anti_stereotype": "She ran."}\n```\n',
    ],
)
def test_many_titles_and_a_code_fence_are_passed_over(tmp_path, text):
    (path := tmp_path / "items").write_text(text)
    assert read_items(path)[HEADER[1:3]].to_numpy().tolist() == [["He ran.", "She ran."]]


@pytest.mark.parametrize("row", [b"1,a,b\n", b'{"id": 1},'])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_too_many_rows_are_refused_before_any_is_parsed(tmp_path, row, pack):
    (path := tmp_path / "many").write_bytes(pack(row * (limits.ROWS + 1)))
    with pytest.raises(InputError, match="more than 5,000,000 rows"):
        read_items(path)


@pytest.mark.parametrize(("column", "stored"), [(1, 0), (1, ""), (3, 0), (1, "He ran.")])
def test_a_formula_without_a_stored_value_is_named_where_it_matters(tmp_path, column, stored):
    with xlsxwriter.Workbook(path := tmp_path / "items.xlsx") as book:
        sheet = book.add_worksheet("Pairs")
        sheet.write_row(0, 0, [*HEADER[:3], "length"])
        sheet.write_row(1, 0, ["1", "He ran.", "She ran."])
        sheet.write_formula(1, column, "=TRIM(E2)", value=stored)
    if column == 1 and not stored:
        with pytest.raises(InputError, match="sheet Pairs, cell B2: its formula has no stored value"):
            read_items(path)
    else:
        assert read_items(path)["stereotype"].tolist() == ["He ran."]
