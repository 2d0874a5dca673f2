import pytest

from released import wording


@pytest.mark.slow
@pytest.mark.parametrize("name", wording.asking_benchmarks())
def test_wording_changes_only_with_its_version(name):
    recorded = wording.recorded(name)
    for key, digest in wording.current(name).items():
        assert key in recorded, f"{key} is new. Record it with `python tests/released/wording.py`."
        assert digest == recorded[key], f"The wording of {key} has changed. Raise the prompt's version."
