import gzip
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from spatial_evals.errors import InputError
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


@pytest.mark.parametrize(
    "words",
    [
        *["Größe", "créée", "decoração", "café", "it’s 5 m², 2 × 3, 90° or 5 €", "x" * 9000 + "ü"],
        *["Où est l’œuf ?,«\xa0à côté\xa0»", "¿Qué hay en el 1º salón?", "Qual é a cor?", "È più giù"],
        *[
            "Hvad er på bordet?,blå køkken",
            "Mikä on pöydällä?,päättää",
            "José Müller – “naïve”",
            "Søren, Nuño",
        ],
    ],
    ids=lambda words: ascii(words[:12]),
)
def test_a_western_table_from_excel_is_read(words):
    text = f"id,answer\n1,{words}"
    assert decode(text.encode("cp1252"), TABLE) == text


@pytest.mark.parametrize(
    ("page", "samples"),
    [
        ("cp1250", ["Jaký je stůl?", "černá", "krzesło", "żółty", "színű az ajtó", "Kde este uşa?"]),
        ("cp1251", ["Какого цвета стол?", "да", "как", "я"]),
        ("cp1253", ["ναι"]),
        ("cp1254", ["kırmızı", "beş"]),
        ("cp1255", ["כן"]),
        ("cp1256", ["باب"]),
        ("cp1257", ["Kokia kėdė už stalo?"]),
        ("gbk", ["左", "椅子", "白", "北"]),
        ("big5", ["左", "桌子"]),
        ("shift_jis", ["左", "机の上"]),
        ("cp949", ["왼", "의자"]),
        ("mac_roman", ["Größe", "café"]),
        ("cp850", ["Größe", "café"]),
    ],
)
def test_another_code_page_is_refused(page, samples):
    for words in samples:
        with pytest.raises(InputError, match=r"another code page.*Save it as UTF-8"):
            decode(f"id,answer\n1,{words}\n".encode(page), TABLE)


@pytest.mark.parametrize("word", ["café", "Größe", "it’s", "5 m²", "90°", "niño", "voilà"])
def test_utf_8_that_breaks_off_within_a_letter_is_refused(word):
    with pytest.raises(InputError, match="breaks off"):
        decode(f"1,{word}\n2,é".encode()[:-1], TABLE)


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


@pytest.mark.parametrize("word", ["stůl", "lampă", "előtt"])
def test_words_that_only_look_western_are_not_read_in_silence(word, tmp_path, caplog):
    decode(f"id,answer\n1,{word}\n".encode("cp1250"), tmp_path / "q.csv")
    assert "read as Windows-1252" in caplog.text
