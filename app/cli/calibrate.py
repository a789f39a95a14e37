"""`undula calibrate`: servo models from logs."""

from cyclopts import App

app = App(name="calibrate", help="Fit a servo model to logs of steps or of a free swing.")
