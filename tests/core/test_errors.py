import shlex
import sys
from importlib import metadata

import pytest

from undula.errors import InputError, import_extra


def advice(extra):
    with pytest.raises(InputError) as refused:
        import_extra("no_such_package", extra, "This")
    return str(refused.value)


def test_the_install_command_names_this_python_and_the_extras_own_packages(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/my lab/python")
    python, *words, first, second = shlex.split(advice("scpi").splitlines()[1])
    assert (python, words) == ("/my lab/python", ["-m", "pip", "install"])
    assert (first.split(">")[0], second.split(">")[0]) == ("pyvisa", "pyvisa-py")


def test_a_copy_that_was_never_installed_is_told_to_install_from_its_folder(monkeypatch):
    def not_installed(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "requires", not_installed)
    assert advice("mcap").endswith('run: pip install ".[mcap]"')
