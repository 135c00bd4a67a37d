"""The entry point. It imports next to nothing, so that an early Ctrl-C gives no traceback."""

import os


def main() -> None:
    try:
        from memorybot.frontends.cli import main as command_line

        command_line.main()
    except KeyboardInterrupt:
        os._exit(130)


if __name__ == "__main__":
    main()
