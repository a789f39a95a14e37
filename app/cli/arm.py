"""`undula arm`: the cable-driven soft arm."""

from cyclopts import App

app = App(name="arm", help="Pose, simulate and explore the cable-driven soft arm.")
