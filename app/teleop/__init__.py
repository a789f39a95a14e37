"""Drive a robot by hand, from a terminal or from the page."""
