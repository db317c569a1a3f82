"""The `evosign` command."""

import os
import signal
import sys
import sysconfig

from ._native import run_command


def main() -> int:
    # Let Ctrl-C end the process. Python's own handler would not run until the command returned.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # `git setup` and `agent` need the path under which the command can be run again.
    is_script = os.path.basename(sys.argv[0]) == "evosign"
    program = sys.argv[0] if is_script else os.path.join(sysconfig.get_path("scripts"), "evosign")
    return run_command([program, *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
