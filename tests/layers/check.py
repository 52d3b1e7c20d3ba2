"""Holds the order of the folders of lib/, and finds files of one folder that use each other in a circle.

    check.py LIB OBJECT...

The objects are those of LIB's sources, compiled with -O0, so that inline functions keep their own symbols, and
with -gdwarf-4, since nm takes the first header of version 5 for the source.

A source and its header count as one file. Including a header of the same folder only for its types is no use of
it, so a folder may keep its structs in one header.
"""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import NamedTuple

# Each may use only those before it. "." is the files in lib/ itself, which put the folders together.
LIBCANON = ["base", "reclaim", "table", "device", "key", "args", "text", "cache", "."]
# These are libraries of their own, which see libcanon through its public headers alone.
OUTSIDE = ["store", "tf"]
LAYERS = LIBCANON + OUTSIDE


class Use(NamedTuple):
    """Both paths are relative to lib/."""

    user: Path
    used: Path
    symbol: str  # empty for an #include

    def __str__(self) -> str:
        return f"{self.user} uses {self.symbol} of {self.used}" if self.symbol else f"{self.user} includes {self.used}"


def layer_of(path: Path) -> str:
    return path.parts[0] if len(path.parts) > 1 else "."


def within(lib: Path, path: Path) -> Path | None:
    return path.resolve().relative_to(lib) if path.resolve().is_relative_to(lib) else None


def sources_in(lib: Path) -> list[Path]:
    return sorted(path.relative_to(lib) for path in lib.rglob("*") if path.suffix in (".c", ".cc", ".h"))


def includes(lib: Path) -> Iterator[Use]:
    for source in sources_in(lib):
        for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', (lib / source).read_text(), re.MULTILINE):
            found = next((path for path in (lib / source.parent / name, lib / name) if path.is_file()), None)
            if found and (header := within(lib, found)):
                yield Use(source, header, "")


def symbols_of(lib: Path, compiled: str) -> Iterator[tuple[str, str, Path]]:
    """Each symbol's kind and name, and the file that defines it or, if it is undefined, that first mentions it."""
    listing = subprocess.run(["nm", "--line-numbers", compiled], check=True, capture_output=True, text=True).stdout
    for kind, name, file in re.findall(r"^[0-9a-f ]+ (\w) (\S+)\t(.+):\d+$", listing, re.MULTILINE):
        if path := within(lib, Path(file)):
            yield kind, name, path


def calls(lib: Path, objects: list[str]) -> Iterator[Use]:
    defined: dict[str, Path] = {}
    wanted = []
    for compiled in objects:
        symbols = list(symbols_of(lib, compiled))
        source = next((path for _, _, path in symbols if path.suffix != ".h"), None)
        if not source or not (lib / source).exists():
            continue  # generated, or left from a source that has gone
        for kind, name, path in symbols:
            if kind in "Uw":
                wanted.append((path, name))
            elif kind.isupper():
                defined[name] = path
            elif kind == "t" and path != source:
                yield Use(source, path, name)
    if not defined:
        sys.exit("check-layers: the objects have no symbols with their files; they need -gdwarf-4")
    yield from (Use(user, defined[name], name) for user, name in wanted if name in defined)


def out_of_order(uses: set[Use]) -> Iterator[str]:
    for use in sorted(uses):
        user, used = layer_of(use.user), layer_of(use.used)
        if LAYERS.index(used) > LAYERS.index(user):
            yield f"{use}, which comes later in the order of the layers"
        elif user in OUTSIDE and used != user and not (use.symbol and used in LIBCANON):
            yield f"{use}, which is inside another library"


def circles(uses: set[Use]) -> Iterator[str]:
    edges = {
        (use.user.with_suffix(""), use.used.with_suffix("")): use
        for use in sorted(uses)
        if layer_of(use.user) == layer_of(use.used) and use.symbol
    }
    while True:
        order: TopologicalSorter[Path] = TopologicalSorter()
        for user, used in edges:
            if user != used:
                order.add(used, user)
        try:
            order.prepare()
            return
        except CycleError as error:
            files = error.args[1]
        steps = list(zip(files, files[1:]))
        yield "a circle: " + "; ".join(str(edges[step]) for step in steps)
        del edges[steps[0]]


def main(lib: Path, objects: list[str]) -> None:
    if unknown := {layer_of(path) for path in sources_in(lib)} - set(LAYERS):
        sys.exit(f"check-layers: {os.path.relpath(__file__)} gives no place to: {', '.join(sorted(unknown))}")
    uses = {*includes(lib), *calls(lib, objects)}
    if faults := [*out_of_order(uses), *circles(uses)]:
        sys.exit("\n".join(faults))
    print(f"layers: {len(uses)} uses among {len(sources_in(lib))} files are in order, and make no circle")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
