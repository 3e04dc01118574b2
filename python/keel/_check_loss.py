"""The process of keel.check_loss. Its arguments are a name, a plugin or "", and overrides."""

import sys

from keel._host import run_natively

if __name__ == "__main__":
    name, plugin, *overrides = sys.argv[1:]
    run_natively(lambda native: native.check_loss(name, overrides, plugin))
