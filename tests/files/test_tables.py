import csv
import gzip
import io
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_evals.errors import InputError
from spatial_evals.files.tables import parse_table, read_table

CLEAN = 'id,answer\n1,café\n2,"red, round"\n'
ROWS = [{"id": "1", "answer": "café"}, {"id": "2", "answer": "red, round"}]


def fields(text, columns=("id", "answer")):
    return [dict(row.fields) for row in parse_table(text, Path("t.csv"), columns)]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "id;answer\n1;café\n2;red, round",
        "id\tanswer\n1\tcafé\n2\tred, round\n",
        "id|answer\n1|café\n2|red, round\n",
        "sep=;\nid;answer\n1;café\n2;red, round\n",
        'My run,\n\nid,answer\n,\n1,café\n\n2,"red, round"\n,\n',
        'id, answer\n1, café\n2, "red, round"\n',
        'id,answer,,\n1,café,,\n2,"red, round",,\n',
        ',id,answer\n0,1,café\n1,2,"red, round"\n',
        'id,answer\n1,café\nid,answer\n2,"red, round"\n',
        f"```csv\n{CLEAN}```\n",
    ],
)
@pytest.mark.parametrize("columns", [("id", "answer"), ("id",)])
def test_every_way_of_saving_gives_the_same_rows(text, columns):
    assert fields(text, columns) == ROWS


def test_expected_columns_match_whatever_their_spelling():
    assert fields("Question ID,Note\n7,x\n", ["question_id"]) == [{"question_id": "7", "Note": "x"}]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_encodings_and_gzip(tmp_path, encoding):
    path = tmp_path / "t.csv"
    path.write_bytes(gzip.compress(CLEAN.encode(encoding)))
    assert [row.fields for row in read_table(path, ["id"])] == ROWS


def test_places_count_the_lines_inside_cells():
    rows = parse_table('id,answer\n1,"a\nb"\n2,c\n', Path("t.csv"), ["id"])
    assert [row.place for row in rows] == ["line 2", "line 4"]


def test_a_huge_cell_is_read_and_the_csv_limit_restored():
    limit = csv.field_size_limit()
    assert fields(f"id,answer\n1,{'x' * 1_000_000}\n")[0]["answer"] == "x" * 1_000_000
    assert csv.field_size_limit() == limit


def test_unquoted_tsv_keeps_its_quotation_marks():
    assert fields('id\tanswer\n1\t"Big" chair\n2\t"lamp\n') == [
        {"id": "1", "answer": '"Big" chair'},
        {"id": "2", "answer": '"lamp'},
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,answer\n1,red, round\n", "line 2: 3 cells under 2"),
        ('id,answer\n1,a\n2,"open\n3,b\n', "line 3.*must be closed"),
        ("id,answer,answer\n1,a,b\n", "line 2: two columns are named answer"),
        ("1,a\n2,b\n", "no header row"),
        ("id,answer\n", "no rows"),
    ],
)
def test_doubtful_tables_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        fields(text)


@given(
    st.lists(st.text(st.sampled_from('ab ,;|\t"\n\r\u2028é')), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
)
def test_whatever_the_csv_module_writes_comes_back(answers, delimiter):
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter).writerows([("id", "answer"), *enumerate(answers)])
    assert [row["answer"] for row in fields(stream.getvalue())] == answers


def test_stray_quotation_marks_that_swallow_rows_are_refused(tmp_path):
    path = tmp_path / "t.tsv"
    path.write_text('id\ttext\n1\t"open\n2\tchair\n3\t24"\n')
    with pytest.raises(InputError, match="line 3 looks like a row"):
        read_table(path, ["id"])
