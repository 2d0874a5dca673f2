import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_evals import Item, Question
from spatial_evals.auditing.plan import spend
from spatial_evals.errors import OptionError

ITEMS = [
    Item(Question(f"{scene}-{at}", f"s{scene}", "?"), group=f"{scene}-{at // 4}")
    for scene in range(30)
    for at in range(4 * (1 + scene % 5))
]
IDS = {item.id for item in ITEMS}
ASKABLE = dict.fromkeys(["scene", "blind", "swapped", "scrambled", "turned", "relative"], IDS) | {
    "mirrored": {item.id for item in ITEMS[::5]}
}


@pytest.mark.slow
@given(st.integers(20, 2400), st.integers(0, 5))
def test_the_budget_is_used_and_never_passed_and_every_reply_has_its_pair(budget, seed):
    chosen = spend(budget, ITEMS, ASKABLE, "scene", seed)
    assert min(budget - 20, 5 * len(IDS)) < sum(map(len, chosen.values())) <= budget
    assert chosen["blind"] == chosen["swapped"] >= chosen["scrambled"] == chosen["turned"]
    assert chosen["scene"] == chosen["blind"] | chosen.get("mirrored", set())
    groups = {item.group for item in ITEMS if item.id in chosen["blind"]}
    assert len(chosen["blind"]) == 4 * len(groups)


def test_it_is_seeded_and_spread_over_scenes():
    chosen = spend(700, ITEMS, ASKABLE, "scene", 0)
    assert chosen == spend(700, ITEMS[::-1], ASKABLE, "scene", 0) != spend(700, ITEMS, ASKABLE, "scene", 1)
    assert chosen["mirrored"] == ASKABLE["mirrored"]
    assert len({key.partition("-")[0] for key in chosen["blind"]}) == 30


def test_a_budget_that_buys_nothing_is_refused():
    with pytest.raises(OptionError, match="takes 20"):
        spend(19, ITEMS, ASKABLE, "scene", 0)
