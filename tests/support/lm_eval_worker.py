"""One rank of a multi-process lm-eval run on the CPU. Rank 0 prints the results as JSON."""

import json
import sys
import zlib

import lm_eval
import torch
import torch.distributed as group
from lm_eval.api.model import LM
from lm_eval.tasks import TaskManager


class StandIn(LM):
    loglikelihood = loglikelihood_rolling = None

    def generate_until(self, requests):
        return [
            ["lamp", "the blue couch", "desk"][zlib.crc32(request.args[0].encode()) % 3]
            for request in requests
        ]


class Rank(StandIn):
    def __init__(self):
        super().__init__()
        self._rank, self._world_size = group.get_rank(), group.get_world_size()

    def all_gather(self, tensor):
        parts = [torch.zeros_like(tensor) for _ in range(self.world_size)]
        group.all_gather(parts, tensor)
        return torch.stack(parts)

    def gather_object(self, obj, dst=0):
        parts = [None] * self.world_size if self.rank == dst else None
        group.gather_object(obj, parts, dst=dst)
        return parts

    def barrier(self):
        group.barrier()


def evaluate(model, data):
    manager = TaskManager(include_defaults=False, metadata={"spatial_data_dir": data})
    tasks = ["scanqa", "real3dqa_rotation"]
    results = lm_eval.simple_evaluate(
        model, tasks=tasks, task_manager=manager, limit=11, torch_random_seed=None
    )
    return results and json.dumps(results["results"])


if __name__ == "__main__":
    rank, meeting_file, data = sys.argv[1:]
    group.init_process_group("gloo", init_method=f"file://{meeting_file}", rank=int(rank), world_size=2)
    print(evaluate(Rank(), data))
    group.destroy_process_group()
