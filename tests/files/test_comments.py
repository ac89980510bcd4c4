import pytest

from tertium import InputError
from tertium.files.reading import read_table

FIRST, SECOND = '{"a": "# 1", "b": "http://x"}', '{"a": "2, // 3", "b": "/* 4 */"}'


def read(tmp_path, text, **options):
    (path := tmp_path / "file").write_bytes(text.encode())
    return read_table(path, is_known={"a", "b"}.__contains__, **options)


@pytest.mark.parametrize("only_known", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        f'# Made by "Ann, in [2026\n{FIRST}\n{SECOND}\n',
        f"// one\r\n\r\n// two\r\n{FIRST}\r\n# between\r\n{SECOND} // after\r\n",
        f"/* one\n   two */\n[\n  // the first\n  {FIRST},\n  {SECOND}\n]",
    ],
)
def test_comments_in_json_are_skipped_and_its_texts_are_kept(tmp_path, text, only_known):
    rows = read(tmp_path, text, only_known=only_known).rows
    assert rows == [{"a": "# 1", "b": "http://x"}, {"a": "2, // 3", "b": "/* 4 */"}]


def test_an_error_below_a_comment_names_the_files_own_line(tmp_path):
    with pytest.raises(InputError, match="line 4: not valid JSON"):
        read(tmp_path, f"/* one\ntwo */\n{FIRST}\n{{a}}\n")


def test_a_csv_file_may_start_with_a_number_sign(tmp_path):
    assert read(tmp_path, "#,a,b\n1,x,y\n").rows == [{"#": "1", "a": "x", "b": "y"}]
