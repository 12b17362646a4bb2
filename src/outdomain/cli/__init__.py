"""The `outdomain` command."""

import atexit
import gc
import io
import sys

from outdomain.errors import OutdomainError


def main() -> None:
    # Most objects are the libraries' own, and live to the end. Sifting them takes a fifth of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from outdomain.cli.commands import app

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a label need not fit the terminal's encoding
    try:
        app(prog_name="outdomain")
    except OutdomainError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
    except MemoryError:
        sys.exit("Error: out of memory. Use a sample of the data, or a machine with more memory.")
