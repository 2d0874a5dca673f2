import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import scans


@pytest.mark.slow
def test_two_processes_give_the_one_process_scores(tmp_path):
    pytest.importorskip("torch")
    from support import lm_eval_worker

    data = str(scans.write_data_folder(tmp_path, [f"scene{number:04d}_00" for number in range(6)]))
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    ranks = [
        subprocess.Popen(
            [sys.executable, "-m", "support.lm_eval_worker", str(rank), tmp_path / "meeting", data],
            cwd=Path(lm_eval_worker.__file__).parents[1],
            env=environment,
            stdout=subprocess.PIPE,
            text=True,
        )
        for rank in range(2)
    ]
    try:
        expected = lm_eval_worker.evaluate(lm_eval_worker.StandIn(), data)
        printed = [rank.communicate(timeout=600)[0].splitlines()[-1] for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()
    assert printed == [expected, "None"]
