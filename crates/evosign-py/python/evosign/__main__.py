"""The `evosign` command."""

import signal
import sys

from ._native import run_command


def main() -> int:
    # Let Ctrl-C end the process. Python's own handler would not run until the command returned.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return run_command(["evosign", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
