"""The `undula` command."""

import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

import undula
from undula.app.cli import arm, calibrate
from undula.app.cli.output import complain
from undula.errors import InputError, Interrupted, UndulaError
from undula.signals import StopSignals

app = App(
    name="undula",
    help="Run, score and learn motions on limbless robots and on their simulators.",
    version=undula.__version__,
    default_parameter=Parameter(negative=()),
    help_format="plaintext",
    result_action="return_value",
)
app.command(calibrate.app)
app.command(arm.app)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code: 2 for bad input, and 1 for a fault at run time."""
    try:
        with StopSignals():
            app(arguments, exit_on_error=False)
    except CycloptsError:  # cyclopts has already explained it
        return InputError.exit_code
    except (UndulaError, Interrupted) as error:
        complain(error)
        return error.exit_code
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        sys.stdout = None
        return 1
    except OSError as error:
        complain(error)
        return 1
    return 0
