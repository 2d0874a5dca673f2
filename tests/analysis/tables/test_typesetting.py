import csv
import io
import re
import shutil
import subprocess

import pytest

from spatial_evals.analysis.tables.paper import paper_table
from spatial_evals.analysis.tables.sheet import figure
from spatial_evals.analysis.tables.typesetting import SHEET_WRITERS

HOSTILE = '=a_b & \\input{x} 5% #1 $~^^M [*] `"模型" ą\n--> <script>|**'
MODELS = ["openai/gpt-4o-2024-08-06", "Qwen/Qwen2.5-VL-72B-Instruct", "R&D_v2 \\input{x}"]


def test_halves_round_up_and_zero_has_no_sign():
    assert [figure(value) for value in (43.65, 0.25, -0.04, 99.95)] == ["43.7", "0.3", "0.0", "100.0"]
    assert [figure(value, signed=True) for value in (1, -1.25, 0.01)] == ["+1.0", "-1.3", "0.0"]


def test_a_name_stays_text(standard_reports):
    sheet = paper_table(standard_reports(HOSTILE), published=True, intervals=True)
    assert "\\input" not in SHEET_WRITERS["tex"](sheet)
    markdown = SHEET_WRITERS["md"](sheet)
    assert "<script" not in markdown and markdown.count("-->") == markdown.count("<!--")
    assert len({len(re.findall(r"(?<!\\)\|", line)) for line in markdown.split("\n\n")[0].splitlines()}) == 1
    own, published, *_ = csv.DictReader(io.StringIO(SHEET_WRITERS["csv"](sheet)))
    assert own["model"] == "'" + HOSTILE and "benchmark:sqa3d" in own["signatures"]
    assert (own["SQA3D EM"], own["SQA3D EM low"]) == ("100.3", "98.0")
    assert published["source"] and published["protocol"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_standard_table_fits_a_two_column_page(standard_reports, tmp_path):
    sheets = [
        paper_table(standard_reports(*MODELS), published=True),
        paper_table(standard_reports(*MODELS), intervals=True),
        paper_table(standard_reports(HOSTILE, "W" * 90)),
    ]
    body = "".join(map(SHEET_WRITERS["tex"], sheets))
    start = r"\documentclass[twocolumn]{article}\usepackage{booktabs}\begin{document}Text."
    (tmp_path / "paper.tex").write_text(f"{start}\n{body}\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, errors="replace", timeout=120
    )
    assert done.returncode == 0 and not re.search("Overfull|too large", done.stdout), done.stdout
