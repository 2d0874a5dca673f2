import csv
import io
import re

import pytest

from support.results import write_result

HOSTILE = (
    '=cmd()|</script><script>document.title="run"</script><img src=x onerror="document.title=1"> \\input{x}'
)


@pytest.mark.slow
def test_the_page_has_the_comparison_and_the_paper_table(run, tmp_path):
    results = [
        write_result(tmp_path / f"{n}.json", lambda at, n=n: at < n, 8, context="blind") for n in (2, 4)
    ]
    assert run("report", *results, "--intervals", "-o", tmp_path / "report.html").status == 0
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "25.00 ahead of" in text and "toprule" in text


def test_a_reply_stays_text_in_every_table(run, tmp_path):
    result = write_result(tmp_path / "a.json", lambda at: at, 4, wrong=HOSTILE)
    printed = {
        kind: run("report", result, "--table", "items", "--format", kind).stdout
        for kind in ("csv", "tex", "md")
    }
    assert next(csv.DictReader(io.StringIO(printed["csv"])))["reply"] == "'" + HOSTILE
    assert "\\input" not in printed["tex"] and r"\textbackslash{}input\{x\}" in printed["tex"]
    assert "<script" not in printed["md"]
    assert len({len(re.findall(r"(?<!\\)\|", line)) for line in printed["md"].splitlines()}) == 1


def test_the_scores_table_has_intervals_and_the_signature(run, tmp_path):
    result = write_result(tmp_path / "a.json", lambda at: at < 50)
    run("report", result, "-o", tmp_path / "scores.csv")
    (row,) = csv.DictReader((tmp_path / "scores.csv").read_text().splitlines())
    assert float(row["accuracy_low"]) < float(row["accuracy"]) == 25 < float(row["accuracy_high"])
    assert row["signature"].startswith("benchmark:rooms")
    assert "type: " in run("report", result, "--table", "breakdown").stdout
    assert run("report", result, "-o", tmp_path / "scores.pdf").status == 2


def test_csv_keeps_every_digit_and_a_reply_s_lines(run, tmp_path):
    reply = "first  line\rsecond\n\nthird"
    result = write_result(tmp_path / "a.json", lambda at: at == 1, 3, wrong=reply)
    tables = {}
    for table in ("scores", "items"):
        run("report", result, "--table", table, "-o", tmp_path / "t.csv")
        with (tmp_path / "t.csv").open(newline="", encoding="utf-8") as file:
            tables[table] = next(csv.DictReader(file))
    names = list(tables["scores"])
    assert names[:5] == ["result", "model", "benchmark", "context", "items"] and names[-1] == "signature"
    assert names[5:9] == ["accuracy", "accuracy_stderr", "accuracy_low", "accuracy_high"]
    assert float(tables["scores"]["accuracy"]) == pytest.approx(100 / 3, abs=1e-12)
    assert tables["items"]["reply"] == reply
