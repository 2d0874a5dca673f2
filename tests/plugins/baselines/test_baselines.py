import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_evals import Evaluation
from spatial_evals.errors import OptionError
from spatial_evals.plugins.baselines.fitted import TextPrior
from spatial_evals.plugins.baselines.geometry import GeometryBaseline
from spatial_evals.records import Pose, Reply, Scene, SceneObject
from spatial_evals.scene.graph.nodes import build_graph
from spatial_evals.scene.graph.text import GraphText

pytestmark = pytest.mark.slow

# The viewer stands at the origin and faces +y, so +x is on the right.
BOXES = [
    ("couch", (2, 0, 0.4), (1, 2, 0.8), (200, 30, 30)),
    ("table", (0, 2, 0.4), (1, 1, 0.8), None),
    ("lamp", (0, 2, 1), (0.2, 0.2, 0.4), None),
    ("chair", (-2, 0.5, 0.4), (0.5, 0.5, 0.8), (30, 60, 200)),
    ("chair", (-3, -1, 0.4), (0.5, 0.5, 0.8), (30, 160, 40)),
    ("door", (0, -3, 1), (1, 0.1, 2), None),
]
GRAPH = build_graph(Scene("den", tuple(SceneObject(number, *box) for number, box in enumerate(BOXES))))


def prompt(question, format="text", heading=90):
    graph = GraphText(GRAPH, format).text(Pose(0, 0, heading))
    return f"{graph}\n\nSituation: I stand.\nQuestion: {question}\nBe brief."


def score(model, benchmark="rooms", **options):
    run = Evaluation(benchmark, **options)
    replies = [Reply(item.id, model(run.prompt(item).full_text)) for item in run.items]
    return run.report(replies).metrics[run.headline].value


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"seed": 20251},
        {"viewer": "relative"},
        {"format": "json"},
        {"format": "json", "viewer": "relative", "shots": 3},
    ],
)
def test_geometry_solves_rooms_from_the_graph(options):
    assert score(GeometryBaseline(), **options) >= 99


@pytest.mark.parametrize("seed", [0, 20251])
def test_geometry_guesses_without_a_scene(seed):
    assert 18 <= score(GeometryBaseline(), context="blind", seed=seed) <= 25


def test_geometry_is_lost_in_another_room():
    assert score(GeometryBaseline(), context="swapped") < 35


@pytest.mark.parametrize("format", ["text", "json"])
@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Which direction should I go to sit on the sofa?", "right"),
        ("What is behind me?", "door"),
        ("What is at my 3 o'clock?", "couch"),
        ("How many chairs are on my left?", "2"),
        ("How many chairs are on my right?", "0"),
        ("What color is the nearest chair?", "blue"),
        ("What color is the couch?", "red"),
        ("Is there a door in front of me?", "no"),
        ("Is the couch to my left or right?", "right"),
        ("What is on top of the table?", "lamp"),
        ("If I turn around, where is the green chair?", "right"),
    ],
)
def test_geometry_answers_everyday_questions(question, answer, format):
    assert GeometryBaseline()(prompt(question, format)) == answer


def test_geometry_takes_the_last_scene_and_question():
    earlier = prompt("What is behind me?", heading=270).replace("door", "piano")
    assert GeometryBaseline()(f"{earlier}\npiano\n\n{prompt('What is behind me?')}") == "door"


PIECES = [
    *prompt("How many chairs are on my left?").split("\n"),
    *prompt("What colour is it: the door or the couch?", "json").split("\n"),
    '{"id": 1, "label": 3, "center": [NaN, 1e999, 0], "size": null}',
    '{"id": ' + "[" * 5000,
    "Question: If I move 9 metres sideways: , or ?",
    "Question: Where is the 99 o'clock \ud800?",
    "Question:",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(), max_size=30))
def test_geometry_answers_any_prompt(lines):
    assert GeometryBaseline()("\n".join(lines))


def test_the_prior_fits_rooms_train_by_default_and_stays_at_chance():
    assert 10 < score(TextPrior("rooms"), context="graph") <= 25


def test_the_prior_refuses_the_split_it_was_fitted_on():
    with pytest.raises(OptionError, match="fitted on rooms test"):
        score(TextPrior("rooms", "test"), context="blind")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "needs a benchmark"),
        ({"benchmark": "sqa3d"}, "No second split"),
        ({"benchmark": "rooms", "split": "val"}, "test, train"),
        ({"benchmark": "scanqa", "split": "test_w_obj"}, "no answers"),
    ],
)
def test_the_prior_says_what_it_lacks(arguments, message):
    with pytest.raises(OptionError, match=message):
        TextPrior(**arguments)


def test_first_words_get_29_on_sqa3d(reference_data):
    prior = TextPrior("sqa3d", "val", reference_data)
    assert score(prior, "sqa3d", context="blind", data_dir=reference_data) == pytest.approx(29, abs=1)
