"""setup.py gives the linker only the flags that it takes."""

import os
import shlex
import sysconfig
from pathlib import Path

import pytest
from support import output_of

LINKER = """#!/bin/sh
case "$*" in *{refused}*) exit 1 ;; esac
exec {linker} "$@"
"""

PROGRAM = """
    import runpy, setuptools
    from unittest import mock

    with mock.patch("setuptools.setup") as setup:
        runpy.run_path("setup.py")
    extension = setuptools.Extension("empty", [{folder!r} + "/empty.c"])
    command = ["-q", "build_ext", "--build-temp", {folder!r}, "--build-lib", {folder!r}]
    distribution = setuptools.Distribution(
        dict(cmdclass=setup.call_args.kwargs["cmdclass"], ext_modules=[extension], script_args=command)
    )
    distribution.parse_command_line()
    distribution.run_commands()
    print(*extension.extra_link_args, *setup.call_args.kwargs["ext_modules"][0].extra_link_args)
"""


@pytest.mark.parametrize("refused", ["nodelete", "-flto=auto"])
def test_a_flag_that_the_linker_refuses_is_left_out(refused, tmp_path):
    linker = tmp_path / "linker"
    linker.write_text(LINKER.format(refused=refused, linker=sysconfig.get_config_var("LDSHARED")))
    linker.chmod(0o755)
    (tmp_path / "empty.c").write_text("int nothing;\n")
    # With CANON_OBJECT, the build adds none of the library's sources to the empty extension.
    environment = {**os.environ, "LDSHARED": shlex.quote(str(linker)), "CANON_OBJECT": "unused.o"}
    flags = output_of(PROGRAM.format(folder=str(tmp_path)), env=environment, cwd=Path(__file__).parents[2])
    assert "-Wl,-Bsymbolic" in flags and refused not in flags
