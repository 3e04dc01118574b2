"""The `keel` command, with losses in Python."""

import os
import sys

from keel._host import run_natively


def main() -> None:
    own_command = [sys.executable, "-P", "-m", "keel"]
    arguments = [os.fsencode(each) for each in ("keel", *sys.argv[1:])]
    run_natively(lambda native: native.run_command_line(arguments, own_command))


if __name__ == "__main__":
    main()
