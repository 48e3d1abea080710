"""The `calibrate` command."""

import signal
import sys

from ._native import run_command


def main() -> None:
    # Python's own handlers would wait for the command to return.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(run_command(["calibrate", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
