"""The figures of a simulated run that its robot file and the balance of energy decide."""

import pytest

WAVE = 'kind = "wave"\nperiod_s = 1\nramp_s = 0.5\n[pitch]\namplitude_deg = 25\nphase_per_link_deg = 90'


def test_a_payload_comes_from_the_robot_file_or_from_the_flag(undula, write):
    write("wave.toml", WAVE)
    write("robot.toml", "links = 5\nmass_kg = 1\npayload_kg = 0.25")
    brief = ("--seconds", 2, "--settle", 1, "--json")
    ran = undula("run", "wave.toml", "--robot", "robot.toml", "--out", "run", *brief).json()
    assert ran["speed_m_s"] > 0.005
    assert ran["payload_velocity_m_s"] == pytest.approx(ran["speed_m_s"] / 4)
    assert ran["froude_number"] == pytest.approx(ran["speed_m_s"] ** 2 / (9.81 * 0.51))
    again = undula("score", "run", "--payload", 0.5, "--json").json()
    assert again["payload_velocity_m_s"] == pytest.approx(ran["speed_m_s"] / 2)
    write("robot.toml", "payload_kg = 2")
    assert "less than mass_kg" in undula("run", "wave.toml", "--robot", "robot.toml", *brief).err
