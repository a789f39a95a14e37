import subprocess
import sys

CTRL_C_ON_IMPORT = """
import signal, sys
from undula.app.cli.launch import launch

sys.addaudithook(lambda event, about: event == "import" and about[0] == "cyclopts" and signal.raise_signal(2))
signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it
sys.exit(launch())
"""


def test_ctrl_c_while_the_commands_load_gives_no_traceback():
    stopped = subprocess.run([sys.executable, "-c", CTRL_C_ON_IMPORT], capture_output=True, encoding="utf-8")
    assert (stopped.returncode, stopped.stderr) == (130, "Stopped: interrupted by Ctrl-C\n")
