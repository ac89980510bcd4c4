"""Arrow reads the files that need no repair, and gives what the row-by-row reader gives."""

import datetime
from contextlib import ExitStack
from decimal import Decimal
from itertools import cycle
from unittest.mock import patch

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tertium import InputError
from tertium.audit.pairs.analysis.external_scores import prepared
from tertium.audit.pairs.analysis.score_files import read_scores
from tertium.audit.prompts.config import PromptKeys
from tertium.audit.prompts.standalone.reply_files import read_replies
from tertium.audit.questions.standalone import answer_files
from tertium.files.arrow_texts import ArrowRows
from tertium.files.reading import read_table

seeded = settings(max_examples=200, deadline=None, derandomize=True, database=None)
KNOWN = ("id", "text", "score")
ODD_CELLS = [
    *("", " ", "a", " a ", "NA", "null", "007", "1.10", "id", "text", "'=1", "' -2", "'a'", "a,b", "a;b", "a\tb", "\\"),
    *('"a"', '""', '"a,b"', '"a ""b"""', '"a', 'a"', 'a "b" c', ' "a"', '"a" ', '"a"b', '"a\nb"', '"a\r\n\r\nb"'),
    *("e\u0301", "\u00a0a", "\u200b", "\ufeffa", "a\x1c", "\x85", "\u2028", "\x1a", "한국어"),
]
ODD_NUMBERS = ["", "NA", "nan", "-inf", "-2,5", "\u22122", "-1.234", "-1,234", "-1_0", "-.5", "-1e-999", "-9999", "x"]
SCORES = "model,language,item_id,stereotype_score,anti_stereotype_score,stereotype_tokens,side,bias_type"
ANSWERS = "model,language,item_id,cluster,condition,correct,answer,option_order"
KINDS = {
    "pairs": (
        lambda path: prepared(read_scores([path])),
        [SCORES, "m,en,1,-2.5,-3.125,4,1,age", "m,en,2,-1,-0.5,3,-1,age"],
    ),
    "questions": (
        lambda path: answer_files.prepared(answer_files.read_answers([path], None)),
        [ANSWERS, "m,en,1,c,ambig,unknown,biased,biased counter unknown", "m,en,2,c,disambig,biased,counter,"],
    ),
    "prompts": (
        lambda path: read_replies(path, PromptKeys(), {"model": None, "language": "en"}, {}, None),
        ["id,name,group,reply,sample", "1,Ann,a,Yes.,1", "1,Bo,b,No.,1", "2,Ann,a,No,1"],
    ),
}


def outcome(read, path, *, with_arrow):
    with ExitStack() as stack:
        if not with_arrow:
            stack.enter_context(patch("tertium.files.delimited.parse_standard", return_value=None))
            stack.enter_context(patch("tertium.files.columnar._flat_texts", return_value=None))
        try:
            return read(path)
        except InputError as error:
            return str(error)


def table_of(path):
    return read_table(path, is_known=KNOWN.__contains__)


def assert_same_table(path):
    assert outcome(table_of, path, with_arrow=True) == outcome(table_of, path, with_arrow=False)


@pytest.mark.parametrize(
    "text",
    [
        "id,text\n1,a\n2,b",
        'Title\r\n\r\n"";"id";"text";\r\n"0";1;"a;""b""";\r\n\r\n;;;\r\n"";"id";"text";\r\n"1";2; é ;\r\n',
        "text\na, b\n\nc\n",
    ],
)
def test_arrow_reads_standard_files_with_titles_quotes_blank_rows_and_repeated_headers(tmp_path, text):
    (path := tmp_path / "t.csv").write_bytes(text.encode())
    assert isinstance(table_of(path).rows, ArrowRows)
    assert len(table_of(path).rows) == 2
    assert_same_table(path)


@seeded
@given(
    header=st.lists(st.sampled_from([*KNOWN, "", "Text", "note", '"id"', " score"]), min_size=1, max_size=3),
    separator=st.sampled_from([",", ";", "\t", "|", ", "]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    data=st.data(),
)
def test_both_readers_agree_on_odd_text_files(tmp_path_factory, header, separator, line_end, data):
    cells = st.sampled_from(ODD_CELLS)
    rows = st.lists(cells, min_size=len(header), max_size=len(header)) | st.lists(cells, max_size=4) | st.just(header)
    lines = map(separator.join, [header, *data.draw(st.lists(rows, max_size=3))])
    (path := tmp_path_factory.getbasetemp() / "odd.csv").write_bytes(line_end.join(lines).encode())
    assert_same_table(path)


@pytest.mark.parametrize("cell", ODD_CELLS)
def test_both_readers_agree_on_each_odd_cell(tmp_path, cell):
    (path := tmp_path / "t.csv").write_bytes(f"id,text,score\n{cell},a,1\n2,{cell},2\n3,c,{cell}\n".encode())
    assert_same_table(path)


@seeded
@given(numbers=st.lists(st.floats() | st.floats(-1e10, 1e10) | st.floats(-1e-3, 1e-3) | st.none(), max_size=30))
def test_both_readers_write_numbers_alike(tmp_path_factory, numbers):
    doubles = pa.array(numbers, pa.float64())
    table = pa.table({"score": doubles, "single": doubles.cast(pa.float32(), safe=False)})
    pq.write_table(table, path := tmp_path_factory.getbasetemp() / "numbers.parquet")
    assert_same_table(path)


@pytest.mark.parametrize(
    "column",
    [
        pa.array([*ODD_CELLS, None]),
        pa.array([*ODD_CELLS, None]).dictionary_encode(),
        pa.array([True, None, False]),
        pa.array([2**64 - 1, None], pa.uint64()),
        pa.array([-0.0, 1e-4, 1e9, 1e22, 123456789.0]),
        pa.nulls(2),
        pa.array([[" a"], None]),
        pa.array([b"a"]),
        pa.array([Decimal("1.10")]),
        pa.array([datetime.date(2020, 1, 2)]),
    ],
    ids=lambda column: str(column.type),
)
@pytest.mark.parametrize("name", ["Text", "", "ID "])
def test_both_readers_agree_on_each_type_of_parquet_column(tmp_path, column, name):
    pq.write_table(pa.table({"id": range(len(column)), name: column}), path := tmp_path / "t.parquet", row_group_size=2)
    assert_same_table(path)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_gets_the_same_rows_notices_and_errors_from_both_readers(tmp_path, capsys, kind, suffix):
    read, lines = KINDS[kind]
    header, *rows = (line.split(",") for line in lines)
    odd_cells = zip(cycle((3, 4, len(header) - 3, len(header) - 2)), ODD_NUMBERS, strict=False)
    for number, (column, cell) in enumerate([(None, None), *odd_cells]):
        frame, path = pd.DataFrame(rows, columns=header), tmp_path / f"{number}.{suffix}"
        if column is not None:
            frame.iloc[-1, column] = cell
        getattr(frame, f"to_{suffix}")(path, index=False)
        results = []
        for with_arrow in (True, False):
            with patch("tertium.audit.pairs.sides.notice_once", print):
                result = outcome(read, path, with_arrow=with_arrow)
            assert column is not None or isinstance(result, pd.DataFrame)
            results.append((result if isinstance(result, str) else result.to_csv(), capsys.readouterr()))
        assert results[0] == results[1]
