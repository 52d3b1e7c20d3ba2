"""What the benchmark's scripts share: building canon-bench, its TSV, and the trace of its memory accesses."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("CANON_BUILD_DIR", ROOT / "build")).resolve()
BENCH = BUILD / "bin" / "canon-bench"
FIGURES = ROOT / "docs" / "performance"
HEADER = "workload\timpl\tthreads\tmedian\tmin\tmax\tunit"


def die(message: str) -> NoReturn:
    sys.exit(f"{Path(sys.argv[0]).name}: {message}")


def run(command: Sequence[str | Path], **variables: str) -> str:
    """Returns the command's output, or ends the script with its messages."""
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode != 0:
        die(f"this failed: {' '.join(map(str, command))}\n{done.stdout}{done.stderr}")
    return done.stdout


def build(*targets: str) -> None:
    """Installs Valgrind and whatever else is missing, and builds the targets."""
    steps = 'source "$0" && require_packages "${build_packages[@]}" valgrind pkg-config && build_canon "$@"'
    run(["bash", "-c", steps, ROOT / "scripts" / "common.sh", *targets], CANON_BUILD_DIR=str(BUILD))


def row(workload: str, implementation: str, threads: int, value: float, unit: str) -> str:
    return "\t".join([workload, implementation, str(threads), *[f"{value:.2f}"] * 3, unit])


def marked_command(workload: str, implementation: str, threads: int) -> list[str]:
    options = ["--impl", implementation, "--threads", str(threads), "--measure", "marks", "--format", "tsv"]
    return [str(BENCH), workload, *options]


@dataclass
class Operation:
    """bench/trace/tracer.c has the letters of the events."""

    thread: int
    events: list[tuple[str, int]] = field(default_factory=list)
    instructions: int = 0
    missed: bool = False


def trace(command: Sequence[str], planted: bool = False) -> Iterator[Operation]:
    """Runs a marked_command() under the tracer, after build("canon_tracer"). `planted` adds a shared write."""
    folder = BUILD / "lib" / "trace"
    preload = {"LD_PRELOAD": str(folder / "planted.so")} if planted else {}
    with tempfile.NamedTemporaryFile("r") as log:
        run(
            ["valgrind", "-q", "--tool=tracer", f"--log-file={log.name}", *command], VALGRIND_LIB=str(folder), **preload
        )
        operation = None
        for record in log:
            letter = record[0]
            if letter == "B":
                operation = Operation(int(record[2:]))
            elif operation and letter in "LSATU":
                operation.events.append((letter, int(record[2:])))
            elif operation and letter in "HM":
                operation.instructions, operation.missed = int(record[2:]), letter == "M"
                yield operation
    if not operation:
        die(f"no operation was traced: {' '.join(command)}")
