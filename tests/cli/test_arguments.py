import sys

import click
import pytest

from spatial_evals.cli.arguments import evaluation_command, json_flag
from spatial_evals.cli.output import print_table
from spatial_evals.errors import OptionError
from spatial_evals.extend import extensions


@evaluation_command()
@click.argument("name")
@click.option("--metric", "metrics")
@click.option("--dry-run", is_flag=True)
@click.option("-o", "--output")
@json_flag
def command(**given):
    return given


def parse(*words):
    return command.main(list(words), standalone_mode=False)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--context bev --marks", {"context": "bev", "marks": "true"}),
        ("--context=bev --labels", {"context": "bev", "labels": "true"}),
        ("--marks=false", {"marks": "false"}),
        ("--marks=no", {"marks": "no"}),
        ("--no-marks --no_arrow", {"marks": "false", "arrow": "false"}),
        ("--marks --json -o x", {"marks": "true"}),
        ("--cut_height -0.5 --max-objects 3", {"cut_height": "-0.5", "max_objects": "3"}),
        ("--seed 1 --seed=1", {"seed": "1"}),
        ("--judge-args a=b --metrics judge --metric em", {"judge_args": "a=b", "metrics": "judge"}),
        ("--diagnostics --id-field key", {"diagnostics": "true", "id_field": "key"}),
        ("--metric --odd_name", {}),
    ],
)
def test_flags_stand_before_or_after_the_arguments(flags, options):
    for words in (["rooms", *flags.split()], [*flags.split(), "rooms"]):
        given = parse(*words)
        assert (given["name"], given["options"]) == ("rooms", options)


def test_own_flags_take_underscores_and_two_dashes_end_the_flags():
    given = parse("--dry_run", "--marks", "--", "--no_flag")
    assert (given["dry_run"], given["name"], given["options"]) == (True, "--no_flag", {"marks": "true"})


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--marks", "--no-marks", "rooms"], "given twice"),
        (["rooms", "--max-objects", "1", "--max_objects=2"], "given twice"),
        (["rooms", "--subset", ""], "needs a value"),
        (["rooms", "--subset="], "needs a value"),
        (["rooms", "--subset", "-o", "x"], "needs a value"),
        (["rooms", "--system", "--context=bev"], "needs a value"),
        (["rooms", "--marks", "false"], "only after =, as in --marks=false"),
        (["--cot", "ON", "rooms"], "only after ="),
    ],
)
def test_refusals(words, message):
    with pytest.raises(OptionError, match=message):
        parse(*words)


@pytest.mark.parametrize(("typed", "meant"), [("--mraks", "--marks"), ("--ouptut", "--output")])
def test_a_misspelt_flag_gets_a_hint(typed, meant):
    with pytest.raises(click.NoSuchOption) as refusal:
        parse("rooms", typed, "x")
    assert meant in refusal.value.format_message()


@pytest.mark.parametrize("word", ["0", "1", "y"])
def test_a_switch_leaves_the_next_word_alone(word):
    given = parse("--cot", word)
    assert (given["name"], given["options"]) == (word, {"cot": "true"})


def test_the_settings_load_no_component(monkeypatch):
    monkeypatch.setattr(extensions, "component_names", None)
    assert parse("rooms", "--split", "val")["options"] == {"split": "val"}


def test_a_piped_table_keeps_text_as_text(capsys):
    print_table(["name", "n"], [["[red]a[/] :x:", "1,000"], ["a\nb\x1b", ""], ["名", "2"]])
    assert capsys.readouterr().out.splitlines() == [
        "name                n",
        "---------------------",
        "[red]a[/] :x:   1,000",
        "a\\nb\\x1b",
        "名                  2",
    ]


@pytest.mark.parametrize("terminal", [True, False])
def test_numbers_stay_whole_where_it_is_narrow(terminal, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
    print_table(["model", *"abc"], [["a rather long name of a model", *["-10.25 to 100.00"] * 3]])
    lines = capsys.readouterr().out.splitlines()
    assert lines[2].count("-10.25 to 100.00") == 3
    assert len(lines) == (5 if terminal else 3)
