"""`attention` and `logit-lens`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import click

from spatial_evals.cli.arguments import PATH, json_flag
from spatial_evals.cli.output import number, print_json, print_table
from spatial_evals.errors import OptionError
from spatial_evals.files.writing import write_json
from spatial_evals.plugins.studies.attention import shares as analysis
from spatial_evals.plugins.studies.attention.caches import find_outcomes, read_cases, read_outcomes
from spatial_evals.plugins.studies.attention.hf_model import OpenModel
from spatial_evals.plugins.studies.attention.lens import lens, read_head
from spatial_evals.progress import tracked

_caches = click.argument("caches", metavar="CACHE...", nargs=-1, required=True, type=PATH)
_output = click.option("-o", "--output", type=PATH, help="A folder for the JSON and the plots.")
_limit = click.option(
    "--limit", type=click.IntRange(1), default=10_000, show_default=True, help="The most questions to read."
)


@click.command()
@_caches
@click.option("--results", type=PATH, help="The model's answers: a result file, or the authors' records.")
@click.option("--per-token", is_flag=True, help="Divide an object's attention by its number of tokens.")
@_output
@_limit
@json_flag
def attention(
    caches: Sequence[Path],
    results: Path | None,
    per_token: bool,
    output: Path | None,
    limit: int,
    as_json: bool,
) -> None:
    """Compare right and wrong answers' attention to the first objects listed (sinks) and to the targets.

    CACHE is a folder or a file of tensors, from `capture` or from ScanReQA's authors.
    """
    outcomes = read_outcomes(results or find_outcomes(caches))
    cases = tracked(islice(read_cases(caches), limit), "Cases")
    summary = analysis.summarise([analysis.profile(case, per_token) for case in cases], outcomes)
    if output:
        from spatial_evals.plugins.studies.attention.plots import plot_attention

        write_json(output / "attention.json", summary, indent=2)
        plot_attention(summary, output)
    if as_json:
        print_json(summary)
        return
    columns = {
        f"{name}, {outcome}": summary[name][outcome] or [None] * summary["layers"]
        for name in ("sink", "target")
        for outcome in ("success", "failure")
    }
    rows = [
        [str(layer), *map(number, values)]
        for layer, values in enumerate(zip(*columns.values(), strict=True), 1)
    ]
    print_table(["layer", *columns], rows)
    counts = summary["counts"]
    click.echo(
        f"\n1 is an even share of attention. {counts['success']:,} of {counts['cases']:,} cases are right."
    )


@click.command("logit-lens")
@_caches
@click.option("--model", help="The Hugging Face model whose final norm and output matrix to use.")
@click.option("--head", type=PATH, help="A file with norm_weight, rms_norm_eps, lm_head_weight and vocab.")
@click.option("--device", default="cpu", show_default=True, help="The torch device for --model.")
@click.option(
    "--last-layer-normalised", is_flag=True, help="The last stored layer has been through the final norm."
)
@click.option(
    "--plots", type=click.IntRange(0), default=10, show_default=True, help="How many questions to draw."
)
@_output
@_limit
@json_flag
def logit_lens(
    caches: Sequence[Path],
    model: str | None,
    head: Path | None,
    device: str,
    last_layer_normalised: bool,
    plots: int,
    output: Path | None,
    limit: int,
    as_json: bool,
) -> None:
    """Give the likeliest next token at every layer, for the scene's positions and the response's.

    CACHE is a folder or a file of tensors, from `capture --hidden-states` or from ScanReQA's authors.
    """
    if (model is None) == (head is None):
        raise OptionError("Give either --model or --head.")
    reader = read_head(head) if head else OpenModel(str(model), device).head()
    cases = tracked(islice(read_cases(caches), limit), "Cases")
    found = {case.id: lens(case, reader, last_layer_normalised) for case in cases}
    if output:
        from spatial_evals.plugins.studies.attention.plots import plot_lens

        write_json(output / "results.json", found)
        for case_id in islice(found, plots):
            plot_lens(case_id, found[case_id], output / (re.sub(r"[^\w-]", "_", case_id)[:100] + ".png"))
    if as_json:
        print_json(found)
        return
    rows = []
    for case_id, case in found.items():
        first = case["probabilities"][0].index(None) + 1
        guesses = [row[first] if first < len(row) else "" for row in case["logit_lens"]]
        settled = next(
            (layer for layer in range(len(guesses), 0, -1) if guesses[layer - 1] != guesses[-1]), 0
        )
        rows.append([case_id, repr("".join(case["logit_lens"][-1][first:])[:60]), str(settled)])
    print_table(
        ["question", "the last layer's response", "first token settled from layer"], rows, text_columns=2
    )
