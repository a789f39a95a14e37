"""Commands that show a robot: in a browser, in a report or as a film."""
