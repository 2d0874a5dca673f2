from spatial_evals.records import Item, Question
from spatial_evals.selection import shard_of


def test_a_group_over_several_scenes_stays_in_one_shard():
    places = [("a", "g"), ("b", "g"), ("b", "h"), ("c", "h"), ("d", None), ("e", None)]
    items = [Item(Question(str(n), scene, "?"), group=group) for n, (scene, group) in enumerate(places)]
    shards = [[item.scene_id for item in shard_of(items, f"{index}/3")] for index in range(3)]
    assert shards == [["a", "b", "b", "c"], ["d"], ["e"]]
