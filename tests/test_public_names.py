"""What a release has offered, later ones offer too. `python scripts/public_names.py` adds to the list."""

import runpy
from pathlib import Path

from undula.app import api

ROOT = Path(__file__).resolve().parents[1]
SCRIPT = runpy.run_path(str(ROOT / "scripts" / "public_names.py"))
broken = SCRIPT["broken"]


def test_every_stored_name_parameter_command_and_flag_is_still_offered():
    stored = set(SCRIPT["STORED"].read_text(encoding="utf-8").splitlines())
    assert {"api.play_gait (0: gait) is required", "undula run (--port)"} <= stored
    assert broken(stored, SCRIPT["promises"]()) == []


def test_a_lost_flag_and_a_new_demand_break_a_promise_and_additions_do_not():
    stored = {"run", "run (--on)", "run (0) is required"}
    assert broken(stored, {"run", "run (--on)", "run (0)", "run (--new)", "go", "go (0) is required"}) == []
    today = {"run", "run (0) is required", "run (--out) is required"}
    assert broken(stored, today) == ["run (--on)", "run (--out) is required"]


def test_the_manual_names_all_of_the_api():
    page = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    assert [name for name in api.__all__ if f"`{name}" not in page] == []
