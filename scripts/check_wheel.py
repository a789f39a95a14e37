"""Build the wheel from a copy of the tracked files, and check that it holds them all and nothing else."""

import shutil
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def expected_names(tracked: list[str]) -> set[str]:
    """Return where each tracked file of a source folder belongs in the wheel."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    return {
        package.replace(".", "/") + name.removeprefix(folder)
        for package, folder in project["tool"]["setuptools"]["package-dir"].items()
        for name in tracked
        if name.startswith(f"{folder}/")
    }


def wheel_names(tracked: list[str]) -> set[str]:
    """Return the files of a freshly built wheel, less its metadata."""
    with tempfile.TemporaryDirectory() as scratch:
        for name in tracked:
            copy = Path(scratch, name)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy)
        build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "."]
        subprocess.run(build, cwd=scratch, check=True)
        with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
            return {name for name in wheel.namelist() if ".dist-info/" not in name}


def main() -> None:
    tracked = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines()
    expected, built = expected_names(tracked), wheel_names(tracked)
    if expected != built:
        sys.exit(f"The wheel lacks {sorted(expected - built)} and adds {sorted(built - expected)}.")
    print(f"The wheel holds all {len(expected)} modules and data files.")


if __name__ == "__main__":
    main()
