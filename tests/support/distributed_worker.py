"""One of two torch.distributed processes: RANK FOLDER. It scores FOLDER/jobs.json into FOLDER/RANK.json."""

import json
import sys
from datetime import timedelta
from pathlib import Path

import torch.distributed
from torch.utils.data import DistributedSampler

from spatial_evals import SpatialMetric


def main(rank, folder):
    store = (folder / "store").as_uri()
    torch.distributed.init_process_group("gloo", store, timedelta(seconds=300), world_size=2, rank=rank)
    results = {}
    for name, answers in json.loads((folder / "jobs.json").read_text()).items():
        metric = SpatialMetric(name, data_dir=folder, strict=True)
        ids = metric.ids
        for index in DistributedSampler(ids, seed=1):
            metric.update({ids[index]: answers[ids[index]]})
        results[name] = {key: value.item() for key, value in metric.compute().items()}
        results[f"{name} report"] = metric.report().to_dict()
        metric.reset()
        if rank == 1:
            metric.update(answers)
        results[f"{name} with an idle process"] = {
            key: value.item() for key, value in metric.compute().items()
        }
    (folder / f"{rank}.json").write_text(json.dumps(results))
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
