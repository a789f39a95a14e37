"""Gaits for tests whose expected figures must not move when the named gaits are tuned."""

from undula.controllers.gaits.fourier import FourierGait, FourierTerm
from undula.controllers.gaits.wave import PlaneWave, WaveGait

PLAIN_GAITS = {
    "sidewinding": WaveGait(
        period_s=2,
        pitch=PlaneWave(amplitude_deg=15, phase_per_link_deg=60, phase_deg=90),
        yaw=PlaneWave(amplitude_deg=35, phase_per_link_deg=60, phase_deg=30),
    ),
    "rectilinear": FourierGait(
        period_s=1,
        pitch=[FourierTerm(amplitude_deg=41, phase_per_link_deg=88)],
        yaw=[FourierTerm(amplitude_deg=28, harmonic=0, phase_per_link_deg=36, phase_deg=11)],
    ),
    "lateral_undulation": WaveGait(
        period_s=2,
        pitch=PlaneWave(amplitude_deg=10, phase_per_link_deg=90, phase_deg=90, harmonic=2),
        yaw=PlaneWave(amplitude_deg=45, phase_per_link_deg=45, phase_deg=22.5),
    ),
    "lateral_rolling": WaveGait(
        period_s=1, pitch=PlaneWave(amplitude_deg=8, phase_deg=90), yaw=PlaneWave(amplitude_deg=8)
    ),
}
