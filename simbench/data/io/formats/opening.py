"""Open a user's file, and turn whatever goes wrong in it into one message."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from simbench.errors import InputError


@contextmanager
def opened(typed: str | PathLike[str]) -> Iterator[Path]:
    """Check a path, and report any failure to read it as the user's to mend."""
    try:
        path = Path(typed).expanduser()
        if path.is_dir():
            raise InputError(f"'{typed}' is a folder. Give the path of a file in it.")
        if not path.is_file():
            raise InputError(
                f"There is no file '{typed}'. Check the path; it is read from {Path.cwd()}."
            )
        if not path.stat().st_size:
            raise InputError(f"{path.name} is empty. Save or download it again.")
        yield path
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(
            f"'{typed}' is not UTF-8 text. Save it as UTF-8 (in Excel: 'CSV UTF-8'). If it is "
            "not text, give it the ending of its format: .gz, .xlsx, .parquet, .mat or .h5ad."
        ) from error
    except PermissionError as error:
        raise InputError(
            f"'{typed}' may not be read. Close it in other programs, and check its permissions."
        ) from error
    except Exception as error:  # Each library has errors of its own for a damaged file.
        detail = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(
            f"'{typed}' cannot be read ({detail}). It may be damaged, or in another format "
            "than its ending says. Save or download it again."
        ) from error
