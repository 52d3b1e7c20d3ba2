"""Builds the Python extension with libcanon inside it. It needs libck-dev and libxxhash-dev.

To build for several Pythons, set CANON_OBJECT to an object file or archive that has the library compiled already.
"""

import os
import platform
import re
from glob import glob
from pathlib import Path

from setuptools import Extension, setup

(version,) = re.findall(r"project\(canon VERSION (\S+)", Path("CMakeLists.txt").read_text())
compiled = [os.environ["CANON_OBJECT"]] if "CANON_OBJECT" in os.environ else []
library = [path for path in glob("lib/*.c") + glob("lib/*/*.c") if not path.startswith("lib/tf/")]
macros: list[tuple[str, str | None]] = [("_GNU_SOURCE", "1"), ("CANON_VERSION_TEXT", f'"{version}"')]
if platform.libc_ver()[0] != "glibc":
    macros.append(("CANON_DYNAMIC_TLS", "1"))

extension = Extension(
    "canon._canon",
    sources=sorted(([] if compiled else library) + glob("python/src/*.c")),
    extra_objects=compiled,
    depends=sorted(glob("include/canon/*.h") + glob("lib/*/*.h") + glob("python/src/*.h")),
    include_dirs=["include", "lib"],
    libraries=["ck"],
    define_macros=macros,
    extra_compile_args=["-std=c11", "-O3", "-flto", "-fvisibility=hidden", "-fno-semantic-interposition", "-fno-plt"],
    # Another copy of the library in the process must not take over this one's calls.
    extra_link_args=["-O3", "-flto=auto", "-pthread", "-Wl,-Bsymbolic", "-Wl,-z,nodelete"],
)
setup(version=version, license="MIT", ext_modules=[extension], options={"build": {"build_base": "build-python"}})
