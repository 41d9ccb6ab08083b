"""A project with no Docker: `models` on a whole provider's CRDs, and then `render` with those models."""

import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from . import table

ROUNDS = 5
RENDER = [
    "render",
    "examples/networks/configuration-aws-network.yaml",
    "apis/networks/composition.yaml",
    "--xrd=apis/networks/definition.yaml",
]


def _seconds(directory: Path, *command: str | Path) -> float:
    start = time.perf_counter()
    finished = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)
    if finished.returncode != 0:
        raise RuntimeError(f"`{command[1]}` failed:\n{finished.stderr}")
    return time.perf_counter() - start


def measure(binary: Path, project: Path, crds: Path, wanted: table.Filter) -> None:
    """Works on a copy of the project. `render` needs the models, so they are generated whichever rows are wanted."""
    files, models = list(crds.glob("*.yaml")), ["models", str(crds)]
    megabytes = sum(file.stat().st_size for file in files) / 1e6
    rows = [(f"`models` on {len(files):,} CRDs, {megabytes:.0f} MB in all", models), ("`render` in that project", RENDER)]
    rows = [it for it in rows if wanted(it[0])]
    if not rows:
        return
    table.heading("A project", "Command", "Elapsed")
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(project, Path(scratch) / "project", symlinks=True, ignore=shutil.ignore_patterns(".up"))
        _seconds(copy, binary, *models)
        for title, arguments in rows:
            median = statistics.median(_seconds(copy, binary, *arguments) for _ in range(ROUNDS))
            table.row(title, table.milliseconds(median))
