from pathlib import Path

import pytest

from spatial_evals.errors import InputError
from spatial_evals.template import Template

VALUES = {"question": "Is {{ 7 * 7 }} <b>?", "choices": ["A. left", "B. right"]}


def render(source):
    return Template(source, Path("mine.j2"), VALUES).render(VALUES, "q1")


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("{{ question }}", "Is {{ 7 * 7 }} <b>?"),
        ("{% for one in choices %}\n{{ loop.index }} {{ one[3:] | upper }}\n{% endfor %}", "1 LEFT\n2 RIGHT"),
        ("{% if choices %}{% set all = choices | join(', ') %}{% endif %}{{ all }}", "A. left, B. right"),
        (
            "{{ '-' * 3 }} {{ choices | tojson }} {{ choices[0].split()[1] }}",
            '--- ["A. left", "B. right"] left',
        ),
        ("x{{ choices | join('\n') | replace('. ', ')') | indent(1) }}", "xA)left\n B)right"),
    ],
)
def test_usual_templates(source, text):
    assert render(source) == text


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("\n{{ answer }}", "line 2: there is no variable answer"),
        ("{% if false %}{{ hints }}{% endif %}", "no variable hints"),
        ("{{ self }}", "no variable self"),
        ("{{ lipsum() }}", "no variable lipsum"),
        ("{{ choices | random }}", "no filter random"),
        ("{{ question", "line 1"),
        ("\n\n{{ question.references }}", "line 3: for the item q1"),
        ("{{ question.__class__ }}", "unsafe"),
        ("{{ question.ljust(9999999999) }}", "unsafe"),
        ("{{ choices.append(1) }}", "unsafe"),
        ("{% include 'answers.json' %}", "reads no other file"),
        ("{% macro m() %}{{ m() }}{% endmacro %}", "only the tags"),
        ("{{ 1 / 0 }}", "division by zero"),
        ("{{ 9 ** 99999999 }}", "operator"),
        ("{{ 'x' * 9999999999 }}", "more than 2,000,000"),
        ("{{ question | indent(9999999999) }}", "more than 2,000,000"),
        ("{{ ('x' * 99999) | replace('x', 'y' * 99999) }}", "more than 2,000,000"),
        ("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}", "too much"),
        ("{% set a = question %}" + "{% set a = a ~ a %}" * 40, "too much"),
        ("{{ " + "(" * 2000 + "1" + ")" * 2000 + " }}", "too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_refused(source, message):
    with pytest.raises(InputError, match=f"mine.j2.*{message}"):
        render(source)
