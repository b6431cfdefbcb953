"""Puts into a plain wheel the libraries that it needs, and their licences."""

import argparse
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

SYSTEM = Path("/usr/lib") / sysconfig.get_config_var("MULTIARCH")
COMMON_LICENCES = Path("/usr/share/common-licenses")
LICENCES = Path(__file__).with_name("licences.txt")
# Ferry loads these by name, where auditwheel cannot see it. The others so loaded stay the system's.
ON_DEMAND = ("libcurl", "libexif", "libicui18n", "libmicrohttpd")
# XRT must match the kernel's driver, and brings libuuid with it. Debian's notice for libcom_err
# names only the GPL; it is part of e2fsprogs, which even a minimal system has.
LEFT_OUT = ("libxrt*", "libxilinxopencl*", "libuuid*", "libcom_err*")
PREFACE = """\
This wheel carries these shared libraries. They are the distribution's builds, with only their names
and search paths changed, and each may be replaced. `apt-get source` gives the source of each.
Each package's notices are in the file of its name here, and the licences that they cite are in
common/. Packages that are here but not listed below are compiled into Ferry.

"""


def run(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).strip()


def unpack(wheel: Path, folder: Path) -> Path:
    run("wheel", "unpack", "--dest", folder, wheel)
    return next(folder.iterdir())


def add_on_demand(tree: Path) -> None:
    folder = tree / "ferry/lib/ferry/bundled"
    folder.mkdir()
    for name in ON_DEMAND:
        soname = run("patchelf", "--print-soname", SYSTEM / f"{name}.so")
        shutil.copy(SYSTEM / soname, folder)
        # Under its usual name, it would be given to any other module that asks for the system's.
        run("patchelf", "--set-soname", f"ferry-{soname}", folder / soname)


def add_linked(tree: Path, folder: Path) -> Path:
    """Gives a new tree, with all that the programs and libraries in `tree` link."""
    folder.mkdir()
    run("wheel", "pack", "--dest-dir", folder, tree)
    excluded = [f"--exclude={pattern}" for pattern in LEFT_OUT]
    run("auditwheel", "repair", *excluded, "-w", folder / "repaired", *folder.glob("*.whl"))
    return unpack(next(folder.glob("repaired/*.whl")), folder / "unpacked")


def original_name(library: Path) -> str:
    """Without the hash that auditwheel adds."""
    return re.sub(r"-[0-9a-f]{8}(?=\.)", "", library.name)


def licence_of(library: Path) -> str:
    lines = (line for line in LICENCES.read_text().splitlines() if not line.startswith("#"))
    known = dict(line.split(maxsplit=1) for line in lines)
    name = re.sub(r"(-[0-9.]+)?\.so.*", "", original_name(library))
    if name not in known:
        sys.exit(f"{name} would be bundled, but its licence is not in {LICENCES}")
    return known[name]


def package_of(library: Path) -> str:
    # dpkg knows some files under /lib, and some under /usr/lib.
    pattern = f"*/lib/{SYSTEM.name}/{original_name(library)}"
    return run("dpkg-query", "--search", pattern).split(": ")[0]


def add_licences(tree: Path) -> None:
    folder = tree / "ferry/share/doc/ferry/licences"
    index = PREFACE
    for library in sorted([*tree.glob("ferry.libs/*"), *tree.glob("ferry/lib/ferry/bundled/*")]):
        licence, package = licence_of(library), package_of(library)
        source = run("dpkg-query", "-Wf", "${source:Package}=${source:Version}", package)
        name = package.split(":")[0]
        shutil.copy(f"/usr/share/doc/{name}/copyright", folder / name)
        index += f"{library.relative_to(tree)}\t{licence}\t{name}\t{source}\n"

    notices = "".join(file.read_text(errors="replace") for file in folder.iterdir())
    (folder / "common").mkdir()
    for text in COMMON_LICENCES.iterdir():
        if f"common-licenses/{text.name}" in notices:
            shutil.copy(text, folder / "common")
    (folder / "README").write_text(index)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("folder", type=Path, help="where the new wheel goes")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        tree = unpack(options.wheel, Path(scratch, "plain"))
        add_on_demand(tree)
        tree = add_linked(tree, Path(scratch, "linked"))
        add_licences(tree)
        run("wheel", "pack", "--dest-dir", options.folder, tree)


if __name__ == "__main__":
    main()
