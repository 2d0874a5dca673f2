"""Every protocol against the output of the upstream scorers, with their credit for blanks."""

import json

import pytest

from spatial_evals.scorers.captions.forms import PTB, RAW
from spatial_evals.scorers.captions.meteor import meteor_counts
from spatial_evals.scorers.captions.meteor_words import meteor_words
from spatial_evals.scorers.captions.nltk_words import nltk_words
from spatial_evals.scorers.captions.ptb import ptb_lines
from spatial_evals.scorers.captions.scorer import CaptionScorer
from spatial_evals.scorers.qa.normalising import normalise_chatscene, normalise_leo, normalise_scanreqa
from spatial_evals.scorers.qa.protocols import PROTOCOLS, matcher_of, qa_scorers
from spatial_evals.tasks.qa.base import scanqa_type, sqa3d_type
from support.answers import golden, item, prediction, report_of

pytestmark = pytest.mark.slow

GENERATED = [
    (f"{split}.{style}.json", family, protocol)
    for split, family, protocols in [
        ("scanqa_val", "scanqa", ["scanqa", "leo", "scanreqa", "chatscene", "video3d", "revisiting"]),
        ("sqa3d_test", "sqa3d", ["sqa3d_strict", "leo", "chatscene", "video3d"]),
    ]
    for style in ("terse", "chatty", "messy")
    for protocol in protocols
] + [
    (f"real3dqa.{part}.json", "sqa3d", "real3dqa")
    for part in ("debiased", "rot0", "rot90", "rot180", "rot270")
]


def assert_equal_scores(scores, expected):
    for name in expected.keys() - {"n", "token_f", "by_type", "upstream_fails"}:
        assert scores[name].value == pytest.approx(expected[name], abs=1e-6), name


def assert_equal_report(report, expected):
    assert_equal_scores(report.metrics, expected)
    for kind, scores in expected.get("by_type", {}).items():
        assert_equal_scores(report.breakdown["type"][kind], scores)


def items_of(records, family, protocol=None):
    items = []
    for index, record in enumerate(records):
        question = record.get("instruction", "").removeprefix("USER:")
        is_scanqa = family == "scanqa"
        kind = scanqa_type(question, protocol == "revisiting") if is_scanqa else sqa3d_type(question)
        items.append(item(index, record["response_gt"], question, "one scene", tags={"type": kind}))
    return items


@pytest.mark.parametrize(("name", "family", "protocol"), GENERATED)
def test_generated_sets(reference_data, name, family, protocol):
    records = golden(reference_data, f"{name}.gz")
    answers = [record.get("answer_top10", record["response_pred"]) for record in records]
    report = report_of(
        qa_scorers(protocol, family, credit_blanks=True), items_of(records, family, protocol), answers
    )
    assert_equal_report(report, golden(reference_data, "expected.json")["sets"][name][protocol])


@pytest.mark.parametrize(("name", "family"), [("scanqa_val", "scanqa"), ("sqa3d_test", "sqa3d")])
def test_without_blanks_the_default_is_upstreams(reference_data, name, family):
    records = golden(reference_data, f"{name}.chatty.json.gz")
    answers = [record["response_pred"] for record in records]
    report = report_of(qa_scorers("leo", family), items_of(records, family), answers)
    assert_equal_report(report, golden(reference_data, "expected.json")["sets"][f"{name}.chatty.json"]["leo"])


@pytest.mark.parametrize("part", ["base", "relative", "absolute"])
def test_per_record_scores_of_scanreqa(reference_data, part):
    records = golden(reference_data, f"scanreqa.{part}.json.gz")
    answers = [record["response_pred"] for record in records]
    report = report_of(
        qa_scorers("scanreqa", "scanqa", credit_blanks=True), items_of(records, "scanqa"), answers
    )
    expected = golden(reference_data, "expected.json")["sets"][f"scanreqa.{part}.json"]["scanreqa"]
    names = ("em", "em_refined", "bleu4", "meteor", "rouge_l", "cider")
    assert_equal_scores(report.metrics, {name: expected[name] for name in names})


@pytest.mark.parametrize(
    ("name", "benchmark", "protocols"),
    [
        (
            "llava-3d-7b-scanqa_answer_val.json",
            "scanqa",
            ["scanqa", "leo", "chatscene", "video3d", "revisiting"],
        ),
        ("llava3d_7b_sqa3d_test.jsonl", "sqa3d", ["sqa3d_strict", "leo", "chatscene", "video3d"]),
        ("qwen2vl_2b_sqa3d_test.jsonl", "sqa3d", ["sqa3d_strict", "leo", "chatscene", "video3d"]),
    ],
)
def test_real_models(reference_data, run, name, benchmark, protocols):
    expected = golden(reference_data, "expected.json")["real_model_outputs"][name]
    arguments = [
        reference_data / "predictions" / name,
        "--data-dir",
        reference_data,
        "--partial",
        "--skip-damaged",
    ]
    for protocol in protocols:
        metrics = run("score", benchmark, *arguments, "--protocol", protocol, "--json").json["metrics"]
        for metric in expected[protocol].keys() - {"token_f", "by_type"}:
            assert metrics[metric]["value"] == pytest.approx(expected[protocol][metric], abs=1e-6)


@pytest.mark.parametrize("protocol", ["scanqa", "leo"])
def test_each_item(reference_data, protocol):
    records = golden(reference_data, "scanqa_val.messy.json.gz")
    items = items_of(records, "scanqa")
    predictions = [prediction(index, record["response_pred"]) for index, record in enumerate(records)]
    scorer = CaptionScorer(PROTOCOLS["scanqa"][protocol].captions)
    expected = golden(reference_data, f"scanqa_val.messy.items.{protocol}.jsonl.gz")
    texts, rows = scorer.texts(items, predictions), scorer.statistics(items, predictions)
    for answer, references, row, wanted in zip(*texts, rows, expected, strict=True):
        assert (answer, list(references)) == (wanted["hyp"], wanted["refs"])
        assert list(meteor_counts(answer, references)) == wanted["meteor_stats"]
        assert all(abs(100 * row[name] - wanted[name]) < 1e-6 for name in ("cider", "rouge_l", "meteor")), (
            wanted
        )


def test_meteor_on_long_sentences(reference_data):
    for case in golden(reference_data, "meteor_long.jsonl.gz"):
        assert list(meteor_counts(case["hyp"], case["refs"])) == case["meteor_stats"], case


def test_tricky_strings(reference_data):
    def flags(family, protocol):
        return list(matcher_of(protocol, family, credit_blanks=True).compare(answer, references))

    def score(form, name):
        (row,) = CaptionScorer(form).statistics([item(0, references)], [prediction(0, answer)])
        return pytest.approx(100 * row[name], abs=1e-6)

    def tokenised(text):
        return ptb_lines([text, "neutral"])[0]

    leo_form = PROTOCOLS["scanqa"]["leo"].captions
    for case in golden(reference_data, "strings.jsonl"):
        answer, references = case["pred"], case["refs"]
        ours = {
            "leo_norm": normalise_leo(answer),
            "leo_norm_refs": list(map(normalise_leo, references)),
            "scanreqa_norm": normalise_scanreqa(answer),
            "chatscene_norm": normalise_chatscene(answer),
            "ptb": tokenised(answer),
            "ptb_refs": list(map(tokenised, references)),
            "nltk": nltk_words(answer),
            "meteor_norm": " ".join(meteor_words(answer)),
            "leo": flags("scanqa", "leo"),
            "scanreqa": flags("scanqa", "scanreqa"),
            "chatscene_scanqa": flags("scanqa", "chatscene"),
            "chatscene_sqa3d": flags("sqa3d", "chatscene"),
            "strict_em": flags("scanqa", "scanqa")[0],
            "rouge_l_ptb": score(PTB, "rouge_l"),
            "rouge_l_leo": score(leo_form, "rouge_l"),
            "meteor_ptb": score(PTB, "meteor"),
            "meteor_leo": score(leo_form, "meteor"),
            "meteor_raw": score(RAW, "meteor"),
        }
        for name, value in ours.items():
            assert case[name] is None or value == case[name], (name, answer)


def score_inline(run, folder, benchmark, files):
    names = [f"rotation_{90 * turn}.json" for turn in range(4)] if len(files) == 4 else ["answers.json"]
    for name, records in zip(names, files, strict=True):
        (folder / name).write_text(json.dumps(records))
    return run(
        "score",
        benchmark,
        *(folder / name for name in names),
        "--inline-references",
        "--credit-blanks",
        "--json",
    )


def test_rotation(reference_data, run, tmp_path):
    files = [golden(reference_data, f"real3dqa.rot{90 * turn}.json.gz") for turn in range(4)]
    metrics = score_inline(run, tmp_path, "real3dqa_rotation", files).json["metrics"]
    expected = golden(reference_data, "expected.json")["sets"]["real3dqa.rotation"]["real3dqa"]
    assert metrics["vrs"]["n"] == expected.pop("groups")
    assert {name: metrics[name]["value"] for name in expected} == pytest.approx(expected, abs=1e-6)


def test_edge_cases(reference_data, run, tmp_path):
    benchmarks = {"vrs": "real3dqa_rotation", "real3dqa_em": "real3dqa"}
    stricter = {"duplicate id: last record wins", "prediction key missing"}
    cases = [
        case
        for case in golden(reference_data, "edge_cases.json")
        if case["metric"] in benchmarks
        and "upstream_fails" not in case["expected"]
        and case["name"] not in stricter
    ]
    assert len(cases) > 8
    for case in cases:
        files = case["input"] if case["metric"] == "vrs" else [case["input"]]
        metrics = score_inline(run, tmp_path, benchmarks[case["metric"]], files).json["metrics"]
        for name in case["expected"].keys() - {"n", "groups"}:
            assert metrics[name]["value"] == pytest.approx(case["expected"][name], abs=1e-6), case["name"]
