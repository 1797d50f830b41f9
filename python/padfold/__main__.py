"""`python -m padfold`."""

import sys

from padfold.cli import main

if __name__ == "__main__":
    sys.exit(main())
