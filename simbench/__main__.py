"""`python -m simbench` is the `simbench` command."""

from simbench.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
