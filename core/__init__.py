"""One controller, any body: run, score and learn motions on limbless robots and on their simulators."""

__version__ = "0.1.0"
