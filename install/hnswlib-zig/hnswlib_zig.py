"""A setuptools plugin that builds hnswlib with Zig when the machine's own C++ compiler is missing or fails.

hnswlib is published as source only, and Zig is a C++ compiler that comes as a wheel. uv puts this plugin into
hnswlib's build environment. Setting CC there instead would override a working compiler too, and do nothing on Windows.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from setuptools import Distribution, Extension
from setuptools.errors import CCompilerError, ExecError, PlatformError


def add_fallback(distribution: Distribution) -> None:
    """Wrap hnswlib's build command. setuptools calls this before it builds."""
    if distribution.get_name() != "hnswlib":
        return

    class BuildWithFallback(distribution.cmdclass["build_ext"]):
        def run(self) -> None:
            require_headers()
            try:
                super().run()
            except (CCompilerError, ExecError, PlatformError, OSError, RuntimeError) as error:
                self.warn(f"This machine's C++ compiler did not build hnswlib ({error}). Using Zig.")
                for extension in self.extensions:
                    build_with_zig(extension, Path(self.get_ext_fullpath(extension.name)))

    distribution.cmdclass["build_ext"] = BuildWithFallback


def require_headers() -> None:
    """Stop with the remedy if Python's headers are missing, since no compiler can do without them."""
    if not Path(sysconfig.get_path("include"), "Python.h").is_file():
        raise PlatformError(
            f"The Python in {sys.base_prefix} has no C headers. Install them (python3-dev or python3-devel), "
            "or let uv fetch a Python that has them: uv run --managed-python memorybot"
        )


def build_with_zig(extension: Extension, target: Path) -> None:
    """Compile and link the extension in one call, with the optimisations that hnswlib itself asks for."""
    includes = [*extension.include_dirs, sysconfig.get_path("include"), sysconfig.get_path("platinclude")]
    command = [sys.executable, "-m", "ziglang", "c++", "-shared", "-s", "-w", "-std=c++17", "-fvisibility=hidden"]
    command += ["-O3", "-DNDEBUG", "-mcpu=baseline" if os.environ.get("HNSWLIB_NO_NATIVE") else "-mcpu=native"]
    command += [f"-I{folder}" for folder in includes]
    command += [*extension.sources, *python_link_arguments()]
    target.parent.mkdir(parents=True, exist_ok=True)
    # Zig would otherwise leave its cache in the user's home, and on Windows an import library in the wheel.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        built = Path(scratch, target.name)
        environment = os.environ | {"ZIG_GLOBAL_CACHE_DIR": scratch, "ZIG_LOCAL_CACHE_DIR": scratch}
        subprocess.run([*command, "-o", str(built)], check=True, env=environment)
        shutil.copy(built, target)


def python_link_arguments() -> list[str]:
    """Return what this system's linker needs to accept calls into Python."""
    if sys.platform == "win32":
        return [str(Path(sys.base_prefix, "libs", f"python{sysconfig.get_config_var('py_version_nodot')}.lib"))]
    if sys.platform == "darwin":
        return ["-undefined", "dynamic_lookup"]
    return []
