"""Each shell is started on a pseudo-terminal, and Tab is pressed in it."""

import os
import select
import shutil
import subprocess
from pathlib import Path

import pytest

import undula as package
from fakes import needs_pseudo_terminal

SHELLS = {
    "bash": (["bash", "--norc", "--noprofile", "-i"], "source ./script"),
    "zsh": (["zsh", "--no-rcs", "-i"], "autoload compinit; compinit -u -D; source ./script"),
    "fish": (["fish", "--no-config", "--private", "-i"], "source ./script"),
}
COMPLETED = {
    "undula cali": "calibrate",
    "undula run sidew": "run sidewinding",
    "undula run sidewinding --terr": "run sidewinding --terrain",
    "undula run sidewinding --terrain corr": "run sidewinding --terrain corridor",
    "undula run sidewinding --json --on maes": "run sidewinding --json --on maestro",
    "undula run walks/my": "run walks/my_gait.toml",
    "undula run sidewinding --on walks/my": "run sidewinding --on walks/my_gait.toml",
    "undula compare sidewinding rectil": "compare sidewinding rectilinear",
    "undula arm reach model --on pc": "arm reach model --on pcs",
    "undula export ur": "export urdf",
    "undula export csv sidew": "export csv sidewinding",
}


@needs_pseudo_terminal
@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_options_names_and_files(undula, write, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    command, loading = SHELLS[shell]
    write("script", undula("completion", shell).out)
    write("walks/my_gait.toml", "")
    write("bin/undula", '#!/bin/sh\necho "$@" >> typed').chmod(0o755)
    keys = "\n".join([loading, *(f"{line}\t" for line in COMPLETED), "exit\n"])
    near, far = os.openpty()
    environment = {"PATH": f"{Path('bin').resolve()}:{os.defpath}", "HOME": str(Path.cwd()), "TERM": "vt100"}
    starter = ["setsid", "--ctty", "--wait"] if shutil.which("setsid") else []
    with subprocess.Popen(
        [*starter, *command], stdin=far, stdout=far, stderr=far, env=environment
    ) as process:
        os.write(near, keys.encode())
        while process.poll() is None:
            if select.select([near], [], [], 0.05)[0]:
                os.read(near, 65536)
    os.close(near)
    os.close(far)
    assert Path("typed").read_text().splitlines() == list(COMPLETED.values())


def test_printing_a_script_writes_no_file(undula, monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    assert "complete" in undula("completion", "bash").out
    assert list(Path().iterdir()) == []


def test_version_prints_the_packages(undula):
    assert undula("--version")[:2] == (0, f"{package.__version__}\n")
