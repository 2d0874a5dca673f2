import io
import zipfile

import openpyxl
import pytest

from spatial_evals.errors import InputError
from spatial_evals.files import tables
from spatial_evals.files.opening import read_ids, read_records
from spatial_evals.plugins.studies.correlate import read_ratings

TABLE = [["id", "rating"], [220602000002, 0.1 + 0.2], ["b", 4.0]]
ROWS = [{"id": "220602000002", "rating": "0.3"}, {"id": "b", "rating": "4"}]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path / "t.xlsx")
    return path / "t.xlsx"


def rewritten(path, old, new):
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return path


def fields(path):
    return [row.fields for row in read_records(path, ["id", "rating"])]


@pytest.mark.parametrize(
    "sheets",
    [
        {"one": TABLE},
        {"notes": [["Ratings by"], ["id"]], "one": TABLE},
        {"one": [["Round 2"], [], *([None, *row] for row in TABLE), [], [None, None, None, "aside"]]},
        {"hidden": [TABLE[0], ["c", 1]], "one": TABLE},
    ],
)
def test_the_table_is_found_and_its_cells_are_text(sheets, tmp_path):
    assert fields(workbook(tmp_path, **sheets)) == ROWS


def test_ratings_and_subsets_may_be_workbooks(tmp_path):
    assert read_ratings(workbook(tmp_path, one=[*TABLE, ["Total", 4.3]])) == {"220602000002": 0.3, "b": 4}
    assert read_ids(workbook(tmp_path, one=TABLE)) == ["220602000002", "b"]
    assert read_ids(workbook(tmp_path, one=[[7], [8]])) == ["7", "8"]


def test_two_tables_are_refused(tmp_path):
    with pytest.raises(InputError, match="sheets one and two"):
        fields(workbook(tmp_path, one=TABLE, two=TABLE[:2]))


def test_a_formula_gives_its_result_and_is_never_blank(tmp_path):
    path = workbook(tmp_path, one=[TABLE[0], ["a", "=1+1"]])
    assert fields(path) == [{"id": "a", "rating": "=1+1"}]
    rewritten(rewritten(path, b"<v />", b"<v></v>"), b"<v/>", b"<v></v>")
    assert fields(rewritten(path, b"<v></v>", b"<v>2</v>")) == [{"id": "a", "rating": "2"}]


def test_limits(tmp_path, monkeypatch):
    path = workbook(tmp_path, one=TABLE)
    monkeypatch.setattr(tables, "MAX_CELLS", 1000)
    monkeypatch.setattr(tables, "_MAX_ROWS", 1000)
    with pytest.raises(InputError, match="limit of 1,000 cells"):
        fields(rewritten(path, b"</row>", b"<c/>" * 2000 + b"</row>"))
    path = workbook(tmp_path, one=TABLE)
    with pytest.raises(InputError, match="limit of 1,000 cells"):
        fields(rewritten(path, b'<row r="3"', b'<row r="999999999999"'))
    monkeypatch.setattr(tables, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to more than"):
        fields(path)


def test_damage_is_named(tmp_path):
    with pytest.raises(InputError, match=r"t\.xlsx is a damaged workbook"):
        fields(rewritten(workbook(tmp_path, one=TABLE), b"</sheetData>", b""))
