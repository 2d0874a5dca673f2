"""Runs the docs' offline examples, which are the blocks marked `bash`, and checks the docs' links.

Each page's blocks run in order, in an empty folder with an empty data folder, beside a copy of examples/.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/**/*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors(page):
    """The names that GitHub gives to the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"\s]+)', prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield f"{page.relative_to(ROOT)} links to {link}"


def run(page, cache):
    script = "\n".join(re.findall(r"^```bash\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S))
    if not script:
        return []
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "examples", Path(folder, "examples"))
        own = {
            "SPATIAL_EVALS_DATA": f"{folder}/data",
            "SPATIAL_EVALS_CACHE": cache,
            "SPATIAL_EVALS_OFFLINE": "1",
        }
        done = subprocess.run(
            ["bash", "-euxo", "pipefail", "-c", script],
            cwd=folder,
            env=os.environ | own,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
    print(
        f"{page.relative_to(ROOT)}: exit {done.returncode} after {time.monotonic() - start:.0f} s", flush=True
    )
    return [f"{page.name} failed:\n{done.stdout[-1000:]}\n{done.stderr[-3000:]}"] if done.returncode else []


def main():
    pages = [Path(name).resolve() for name in sys.argv[1:]] or PAGES
    problems = [problem for page in pages for problem in broken_links(page)]
    with tempfile.TemporaryDirectory() as cache, ThreadPoolExecutor(os.cpu_count()) as pool:
        problems += [problem for found in pool.map(lambda page: run(page, cache), pages) for problem in found]
    spent = os.times()
    print(f"The examples took {spent.children_user + spent.children_system:.0f} CPU s.")
    sys.exit("\n".join(problems) or None)


if __name__ == "__main__":
    main()
