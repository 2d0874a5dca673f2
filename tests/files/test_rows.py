import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_evals.errors import InputError
from spatial_evals.files.opening import read_ids
from spatial_evals.files.reading import parse_json
from spatial_evals.files.rows import read_rows
from support.predictions import save

RECORDS = [{"id": 1, "text": "a\u2028b"}, {"id": 2, "text": "c"}]
LINES = [json.dumps(record, ensure_ascii=False) for record in RECORDS]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=1),
        json.dumps({"info": {}, "questions": RECORDS}, indent=1),
        "[\n" + ",\n".join(LINES) + "\n]",
        "\n".join(LINES),
        "\ufeff" + "\r\n\r\n\ufeff".join(LINES),
        "".join(LINES),
        "\n".join(json.dumps(record, indent=1) for record in RECORDS),
        "\n".join(f"[{line}]" for line in LINES),
        "```json\n" + json.dumps(RECORDS, indent=1) + "\n```\n",
        "// exported\n" + "\n".join(LINES),
    ],
)
def test_layouts_of_json(tmp_path, text):
    assert [row.fields for row in read_rows(save(tmp_path / "f", text), under="questions")] == RECORDS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("[]", "no records"),
        ('{"id": 1}\n{"id": \n{"id": 3}', "line 2 is not valid JSON"),
        ('{"id": 1, "te\n{"id": 2}', "line 1 is not valid JSON"),
        ('[\n{"id": 1},\n{"id": 2}\n', "not valid JSON.*line 4"),
        ('[{"id": 1},]', "comma"),
        ('{"id": 1, "id": 2}', "occurs twice"),
        ("[" * 100_000, "nested more than"),
        ("[1]", "record 1: expected an object"),
    ],
    ids=lambda value: value[:20],
)
def test_damage_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_rows(save(tmp_path / "f", text))


@pytest.mark.parametrize(
    "text",
    [
        "1\n2\n",
        "Hard ones\nNote;Question ID\nsee 3;1\n;2.0",
        "id\n1, 2",
        '[1, "2"]',
        '{"ids": [1, 2]}',
        '{"question_id": 1}\n{"question_id": 2}',
    ],
)
def test_lists_of_ids(tmp_path, text):
    assert read_ids(save(tmp_path / "ids", text)) == ["1", "2"]


@given(st.text(st.sampled_from('[{}]"\\a\n')))
def test_brackets_inside_texts_are_not_nesting(text):
    assert parse_json(json.dumps([text, "[" * 200, text])) == [text, "[" * 200, text]
    with pytest.raises(ValueError, match="nested more than"):
        parse_json(f"[{json.dumps(text)}, {'[' * 200}{']' * 200}]")
