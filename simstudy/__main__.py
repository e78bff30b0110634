"""Lets `python -m simstudy` stand for the `simstudy` command."""

import sys

from simstudy.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
