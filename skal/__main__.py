"""``python -m skal`` is the ``skal`` command."""

from skal.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
