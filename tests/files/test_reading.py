import gzip
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from spatial_evals.errors import InputError, own_warnings
from spatial_evals.files.reading import decode, read_bytes

TABLE = Path("t.csv")


@given(st.text(st.characters(codec="utf-8")), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]))
@example("é", "utf-8")
@example("cafÃ© â€™ Ã¼" * 400, "utf-8")
@example("<meta charset=windows-1252> é", "utf-8")
@example("\0\x1b[0m\ufffd§¶🙂椅ไ" * 400, "utf-8")
def test_unicode_is_read_as_written_however_odd(reply, encoding):
    text = f"1,{reply}"
    assert decode(text.encode(encoding), TABLE) == text


def test_one_letter_at_the_end_of_a_large_file_is_utf_8():
    text = "1,chair\n" * 1_300_000 + "2,é"
    assert decode(text.encode(), TABLE).endswith("2,é")


@pytest.mark.parametrize("word", ["Größe", "créée", "decoração", "café", "it’s 5 m²", "x" * 9000 + "ü"])
def test_a_table_from_excel_is_read_with_a_warning(word, caplog):
    text = f"id,answer\n1,{word}"
    with own_warnings():
        assert decode(text.encode("cp1252"), TABLE) == text
    assert "read as Windows-1252" in caplog.text


@pytest.mark.parametrize("content", ["1,左".encode("gbk"), "1,café\n2,é".encode()[:-1]])
def test_another_encoding_or_a_cut_letter_never_passes_in_silence(content, caplog):
    with own_warnings():
        decode(content, TABLE)
    assert "save it as UTF-8" in caplog.text


@pytest.mark.parametrize(("word", "page"), [("椅子", "gbk"), ("의자", "cp949"), ("стул", "cp1251")])
def test_a_word_of_another_script_is_not_read_as_a_western_one(word, page):
    with pytest.raises(InputError, match="Save it as UTF-8"):
        decode(f"1,{word}".encode(page), TABLE)


def test_what_fits_no_encoding_is_refused():
    with pytest.raises(InputError, match=r"t\.csv is not UTF-8"):
        decode("id,answer\n1,あ".encode() + b"\x81", TABLE)


@pytest.mark.slow
def test_a_gzip_past_the_limit_is_refused_in_little_memory(tmp_path):
    member = gzip.compress(bytes(range(256)) * (1 << 12))  # 1 MiB
    (path := tmp_path / "large.gz").write_bytes(member * 257)
    tracemalloc.start()
    with pytest.raises(InputError, match="limit of 256 MiB"):
        read_bytes(path, 256 << 20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100 << 20
    path.write_bytes(member * 70 + gzip.compress(b"end"))
    assert read_bytes(path) == bytes(range(256)) * (70 << 12) + b"end"


def test_a_small_limit_is_stated_truly(tmp_path):
    (path := tmp_path / "long.txt").write_bytes(bytes(3000))
    with pytest.raises(InputError, match="limit of 2 KiB"):
        read_bytes(path, 2048)
