"""The entry point, which is ready for a signal before anything slow is imported."""

import sys

import pcatool


def main() -> None:
    if sys.platform == "win32":
        sys.exit(f"error: {pcatool._NEEDS_POSIX}")
    from pcatool.stopping import stop_on_signals

    stop_on_signals()
    from pcatool.cli.main import run_and_exit

    run_and_exit()


if __name__ == "__main__":
    main()
