"""Writes what derives from the catalogue: lm-eval's task files and the table in docs/benchmarks/README.md.

With --check it writes nothing, and fails if any of that is out of date.
"""

import sys
from pathlib import Path

from spatial_evals.data.catalogue import read_catalogue
from spatial_evals.plugins.hosts.lm_eval.discovery import group_files, task_files

ROOT = Path(__file__).resolve().parents[1]
TASKS = ROOT / "plugins" / "hosts" / "lm_eval" / "tasks"
INDEX = ROOT / "docs" / "benchmarks" / "README.md"
MARKER = "<!-- Derived from registry.yaml by .ci/derive.py. -->\n"


def table(entries):
    lines = ["| Benchmark | Splits and items | Data licence |", "|---|---|---|"]
    for entry in entries:
        splits = [
            f"{name} ({split.items:,})" if split.items else name for name, split in entry.splits.items()
        ]
        lines.append(f"| `{entry.name}`: {entry.title} | {', '.join(splits)} | {entry.licence} |")
    return "\n".join(lines) + "\n"


def main():
    catalogue = read_catalogue(ROOT / "registry.yaml")
    entries = catalogue.benchmarks.values()
    files = task_files(entries) | group_files(catalogue.suites)
    wanted = {TASKS / name: text for name, text in files.items()}
    wanted[INDEX] = INDEX.read_text().partition(MARKER)[0] + MARKER + table(entries)
    stale = [path for path, text in wanted.items() if not path.exists() or path.read_text() != text]
    orphans = [path for path in TASKS.glob("*.yaml") if path not in wanted]
    if "--check" in sys.argv:
        if stale or orphans:
            sys.exit(f"Out of date: {', '.join(path.name for path in stale + orphans)}. Run .ci/derive.py.")
        return
    for path in stale:
        path.write_text(wanted[path])
    for path in orphans:
        path.unlink()


if __name__ == "__main__":
    main()
