"""The cost of making twins, as a whole process. Usage: python benchmarks/twins.py [--data-dir FOLDER]

With a data folder that has the object table, it also makes them in ScanNet's scenes. No other package makes
such pairs, so there is no peer.
"""

import argparse
import sys

from measure import measure

MAKE = "import spatial_evals; print(len(spatial_evals.Evaluation('twins', **{}).items) // 2)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir")
    folder = parser.parse_args().data_dir
    for options in [{"source": "rooms"}, *([{"source": "scannet", "data_dir": folder}] if folder else [])]:
        costs = [measure([sys.executable, "-c", MAKE.format(options | {"pairs": n})]) for n in (500, 5000)]
        for cost in costs:
            print(f"{options['source']:8} {cost.output.strip():>5} pairs {cost}")
        print(f"Ten times the pairs take {costs[1].cpu_seconds / costs[0].cpu_seconds:.1f} times as long.")


if __name__ == "__main__":
    main()
