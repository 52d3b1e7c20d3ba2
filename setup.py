"""Builds the Python extension with libcanon inside it. It needs libck-dev and libxxhash-dev."""

import re
from glob import glob
from pathlib import Path

from setuptools import Extension, setup

(version,) = re.findall(r"project\(canon VERSION (\S+)", Path("CMakeLists.txt").read_text())
library = [path for path in glob("lib/**/*.c", recursive=True) if not path.startswith("lib/tf/")]

extension = Extension(
    "canon._canon",
    sources=sorted(library + glob("python/src/*.c")),
    depends=sorted(glob("include/canon/*.h") + glob("lib/*/*.h") + glob("python/src/*.h")),
    include_dirs=["include", "lib"],
    libraries=["ck"],
    define_macros=[("_GNU_SOURCE", "1"), ("CANON_VERSION_TEXT", f'"{version}"')],
    extra_compile_args=["-std=c11", "-O3", "-flto", "-fvisibility=hidden", "-fno-semantic-interposition"],
    # Another copy of the library in the process must not take over this one's calls.
    extra_link_args=["-O3", "-flto", "-pthread", "-Wl,-Bsymbolic", "-Wl,-z,nodelete"],
)
setup(version=version, ext_modules=[extension], options={"build": {"build_base": "build-python"}})
