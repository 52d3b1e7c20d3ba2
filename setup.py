"""Builds the Python extension with libcanon inside it. It needs libxxhash-dev.

To build for several Pythons, set CANON_OBJECT to an object file or archive that has the library compiled already.
"""

import os
import re
import tempfile
from glob import glob
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError

# Pairs of flags for compiling and for linking. Each pair is used only if a trial library can be built with it.
OPTIONAL_FLAGS: list[tuple[list[str], list[str]]] = [
    (["-pthread"], ["-pthread"]),
    (["-flto"], ["-O3", "-flto=auto"]),
    ([], ["-Wl,-Bsymbolic"]),  # another copy of the library in the process must not take over this one's calls
    ([], ["-Wl,-z,nodelete"]),  # a thread that outlives dlclose() still runs the library's exit handler
]


class CheckedBuild(build_ext):  # type: ignore[misc]
    def can_build_with(self, compiling: list[str], linking: list[str], header: str = "stddef.h") -> bool:
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "trial.c")
            source.write_text(f"#include <{header}>\nint trial(void);\nint trial(void) {{ return 0; }}\n")
            try:
                objects = self.compiler.compile([str(source)], output_dir=folder, extra_postargs=compiling)
                self.compiler.link_shared_object(objects, str(Path(folder, "trial.so")), extra_postargs=linking)
            except (CompileError, LinkError):
                self.warn(f"building without {' '.join(linking)}, which the toolchain does not have")
                return False
        return True

    def add_server(self, extension: Extension) -> None:
        """A store takes the URL of a server where hiredis is found, and one with TLS where OpenSSL is too."""
        tls = "lib/store/server/tls.c"
        for macro, header, linking, sources in [
            ("CANON_HAS_HIREDIS", "hiredis/hiredis.h", ["-lhiredis"], set(glob("lib/store/server/*.c")) - {tls}),
            ("CANON_HAS_OPENSSL", "openssl/ssl.h", ["-lssl", "-lcrypto"], {tls}),
        ]:
            if not self.can_build_with([], linking, header):
                return
            extension.define_macros.append((macro, "1"))
            extension.extra_link_args += linking
            extension.sources += [] if compiled else sorted(sources)

    def build_extension(self, extension: Extension) -> None:
        self.add_server(extension)
        for compiling, linking in OPTIONAL_FLAGS:
            if self.can_build_with(compiling, linking):
                extension.extra_compile_args += compiling
                extension.extra_link_args += linking
        super().build_extension(extension)


(version,) = re.findall(r"project\(canon VERSION (\S+)", Path("CMakeLists.txt").read_text())
compiled = [os.environ["CANON_OBJECT"]] if "CANON_OBJECT" in os.environ else []
library = [path for path in glob("lib/*.c") + glob("lib/*/*.c") if not path.startswith("lib/tf/")]
macros: list[tuple[str, str | None]] = [("_GNU_SOURCE", "1"), ("CANON_VERSION_TEXT", f'"{version}"')]

extension = Extension(
    "canon._canon",
    sources=sorted(([] if compiled else library) + glob("python/src/*.c")),
    extra_objects=compiled,
    depends=sorted(glob("include/canon/*.h") + glob("lib/**/*.h", recursive=True) + glob("python/src/*.h")),
    include_dirs=["include", "lib"],
    define_macros=macros,
    extra_compile_args=["-std=c11", "-O3", "-fvisibility=hidden", "-fno-semantic-interposition", "-fno-plt"],
)
setup(
    version=version,
    license="MIT",
    ext_modules=[extension],
    cmdclass={"build_ext": CheckedBuild},
    options={"build": {"build_base": "build-python"}},
)
