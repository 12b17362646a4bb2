"""The most that is read. Input past a limit is refused as soon as the limit is passed."""

from outdomain.errors import OutdomainError

TEXT = 2_000_000  # characters in one text
RECORD = 2 * TEXT  # characters in one line of a table
COLUMNS = 2_000
ROWS = 2_000_000
BYTES = 256 * 2**20  # in the columns that are kept of a corpus, or in an unpacked workbook or zip
PACKING = 200  # times its own size that a gzip file may unpack to, once past BYTES. Text packs about 5 to 1
PARTS = 10_000_000  # brackets and commas in one JSON value
DEPTH = 200  # of the lists and objects in one JSON value
WHOLE_FILE = 64 * 2**20  # in a text file or a JSON value that must be read in one piece


def too_long(place: str, limit: int = TEXT) -> OutdomainError:
    return OutdomainError(
        f"{place} is over the limit of {limit:,} characters. Shorten it, or cut it into several texts."
    )


class Allowance:
    """Counts what is kept in memory of one corpus."""

    def __init__(self) -> None:
        self.rows = self.size = 0

    def spend(self, name: str, rows: int, size: float) -> None:
        self.rows += rows
        self.size += int(size)
        if self.rows > ROWS or self.size > BYTES:
            limit = f"{ROWS:,} rows" if self.rows > ROWS else f"{BYTES >> 20} MB of text"
            raise OutdomainError(
                f"{name} takes the data over the limit of {limit}. "
                "Use a sample of it: `outdomain predict` labels files of any size."
            )
