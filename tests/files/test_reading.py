from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from spatial_evals.errors import InputError, own_warnings
from spatial_evals.files.reading import decode

TABLE = Path("t.csv")


@given(st.text(st.characters(codec="utf-8")), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]))
@example("é", "utf-8")
@example("cafÃ© â€™ Ã¼" * 400, "utf-8")
@example("<meta charset=windows-1252> é", "utf-8")
@example("\0\x1b[0m\ufffd§¶🙂椅ไ" * 400, "utf-8")
def test_unicode_is_read_as_written_however_odd(reply, encoding):
    text = f"1,{reply}"
    assert decode(text.encode(encoding), TABLE) == text


@pytest.mark.parametrize("text", ["é", "id,answer\n1,café", "id,answer\n1,it’s 5 m²", "x" * 9000 + "ü"])
def test_a_table_from_excel_is_read_with_a_warning(text, caplog):
    with own_warnings():
        assert decode(text.encode("cp1252"), TABLE) == text
    assert "read as Windows-1252" in caplog.text


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.jsonl", '{"pred": "café"}\n'.encode() + '{"pred": "café"}'.encode("cp1252")),
        ("t.csv", "id,answer\n1,椅子".encode("gbk")),
        ("t.csv", "id,answer\n1,あ".encode() + b"\x81"),
        ("t.csv", "id,answer".encode("utf-16-le")),
        ("t.csv", "id,answer".encode("utf-16-be")),
    ],
)
def test_what_would_be_misread_is_refused(name, content):
    with pytest.raises(InputError, match=f"{name} is not UTF-8"):
        decode(content, Path(name))
