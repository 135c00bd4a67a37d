"""Check that every locked package has a wheel on each supported platform and Python, hnswlib apart.

Usage: python .ci/check_wheels.py, in the folder of uv.lock. CI runs on Linux alone, and a lock that is sound there
can still ask a Mac for a release that it cannot install.
"""

import subprocess
import sys
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging import tags
from packaging.markers import Marker
from packaging.specifiers import SpecifierSet
from packaging.utils import parse_wheel_filename

SOURCE_ONLY = {"hnswlib"}


@dataclass(frozen=True)
class Platform:
    """A kind of machine, as environment markers and wheel tags see it."""

    name: str
    markers: dict[str, str]
    wheel_tags: Sequence[str]
    newest_python: int | None = None  # its newest Python 3.x, where that is older than requires-python allows


def markers(sys_platform: str, system: str, machine: str, release: str) -> dict[str, str]:
    """Return the marker values that describe a machine, so that none is taken from this one."""
    return {
        "os_name": "nt" if system == "Windows" else "posix",
        "sys_platform": sys_platform,
        "platform_system": system,
        "platform_machine": machine,
        "platform_release": release,
        "platform_version": "",
    }


def linux(machine: str) -> Platform:
    """Describe Linux with glibc 2.28, the oldest that is supported."""
    names = ["manylinux1", "manylinux2010", "manylinux2014", *(f"manylinux_2_{minor}" for minor in range(5, 29))]
    values = markers("linux", "Linux", machine, "6.1.0")
    return Platform(f"Linux {machine}", values, [f"{name}_{machine}" for name in names])


def mac(release: int, machine: str, newest_python: int | None = None) -> Platform:
    """Describe a Mac with macOS 11 to 15, whose kernel's number is nine higher."""
    values = markers("darwin", "Darwin", machine, f"{release + 9}.6.0")
    return Platform(
        f"macOS {release} {machine}", values, list(tags.mac_platforms((release, 0), machine)), newest_python
    )


PLATFORMS = [
    linux("x86_64"),
    linux("aarch64"),
    Platform("Windows x86-64", markers("win32", "Windows", "AMD64", "10"), ["win_amd64"]),
    mac(14, "arm64"),
    mac(13, "arm64", newest_python=13),
    mac(15, "x86_64", newest_python=13),
    mac(13, "x86_64", newest_python=13),
]


@dataclass(frozen=True)
class Package:
    """One locked release, with the machines that want it and the wheels that it has."""

    label: str
    marker: Marker | None
    wheel_tags: frozenset[tags.Tag]


def locked_packages() -> list[Package]:
    """Return what the README's commands and the extras install. uv's export works out each package's marker."""
    command = ["uv", "export", "--quiet", "--frozen", "--all-extras", "--no-emit-project", "--format", "pylock.toml"]
    export = tomllib.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout)
    packages = []
    for entry in export["packages"]:
        if entry["name"] not in SOURCE_ONLY:
            files = [wheel["url"].rpartition("/")[2] for wheel in entry.get("wheels", [])]
            wheel_tags = frozenset(tag for file in files for tag in parse_wheel_filename(file)[3])
            marker = Marker(entry["marker"]) if "marker" in entry else None
            packages.append(Package(f"{entry['name']} {entry['version']}", marker, wheel_tags))
    return packages


def minor_versions(specifier: str) -> set[int]:
    """Return each x for which the specifier allows the latest Python 3.x. An open range ends at 3.16."""
    return {minor for minor in range(8, 17) if f"3.{minor}.99" in SpecifierSet(specifier)}


def pythons(platform: Platform) -> list[int]:
    """Return the minor versions that must work: all that uv may choose, and all that the platform is promised."""
    allowed = minor_versions(tomllib.loads(Path("pyproject.toml").read_text())["project"]["requires-python"])
    chosen = allowed
    if (request := Path(".python-versions")).exists():
        chosen = minor_versions(next(line for line in request.read_text().splitlines() if not line.startswith("#")))
    return sorted(chosen | {minor for minor in allowed if minor <= (platform.newest_python or minor)})


def without_wheel(packages: Sequence[Package], platform: Platform, minor: int) -> list[str]:
    """Return the packages that this platform and Python want, and have no wheel for."""
    environment = platform.markers | {"python_version": f"3.{minor}", "python_full_version": f"3.{minor}.99"}
    usable = {
        *tags.cpython_tags((3, minor), [f"cp3{minor}"], platform.wheel_tags),
        *tags.compatible_tags((3, minor), f"cp3{minor}", platform.wheel_tags),
    }
    wanted = [package for package in packages if not package.marker or package.marker.evaluate(environment)]
    return [package.label for package in wanted if not package.wheel_tags & usable]


def main() -> int:
    """Print a line for each platform and Python, and return 1 if any lacks a wheel."""
    packages = locked_packages()
    failed = False
    for platform in PLATFORMS:
        for minor in pythons(platform):
            missing = without_wheel(packages, platform, minor)
            verdict = f"NO WHEEL for {', '.join(missing)}" if missing else "ok"
            sys.stdout.write(f"{platform.name}, Python 3.{minor}: {verdict}\n")
            failed |= bool(missing)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
