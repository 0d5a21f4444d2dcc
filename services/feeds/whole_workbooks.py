"""The sheets of an XLS or ODS workbook, or a few columns of any workbook, for which openpyxl is too slow.

calamine holds a sheet whole, empty cells included, and a file of a few bytes can declare billions. So it runs in a
process of its own, with a cap on its memory.
"""

import io
import pickle
import subprocess
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.feeds.cells import cell_text
from offermatch.services.feeds.delimited import Record
from offermatch.services.feeds.tables import HEADER_WITHIN, plain_name

MOST_MEMORY = 768 * 1024 * 1024


def whole_sheets(
    file: IO[bytes], path: Path, kind: str, columns: Sequence[str] = ()
) -> Iterator[tuple[str, Iterator[Record]]]:
    """The visible ones, by name. With `columns`, each sheet has only those, from the first row that names two."""
    file.seek(0)
    command = [sys.executable, "-P", "-m", __name__, *map(plain_name, columns)]
    done = subprocess.run(command, input=file.read(), capture_output=True, check=False)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()
        too_large = "memory allocation" in said or "MemoryError" in said
        why = f"it takes more than {MOST_MEMORY:,} bytes of memory" if too_large else said.rpartition("\n")[2]
        raise OffermatchError(f"{path} cannot be read as {kind}: {why}", "Save it as XLSX or CSV, with no password.")
    return ((title, iter(records)) for title, records in pickle.loads(done.stdout))


def _narrowed(rows: Iterable[list[Any]], columns: Sequence[str]) -> Iterator[list[Any]]:
    places: list[int] = []
    for number, cells in enumerate(rows):
        if not places and number < HEADER_WITHIN:
            named = [at for at, cell in enumerate(cells) if plain_name(str(cell)) in columns]
            places = named if len(named) > 1 else []
        yield [cells[at] for at in places]


def _write_sheets(columns: Sequence[str]) -> None:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, resource.getrlimit(resource.RLIMIT_DATA)[1]))
    warnings.simplefilter("ignore")
    book, sheets = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read())), []
    for sheet in book.sheets_metadata:
        if sheet.visible == SheetVisibleEnum.Visible:
            whole = book.get_sheet_by_name(sheet.name)
            if not whole.height:
                continue
            rows = _narrowed(whole.iter_rows(), columns) if columns else whole.to_python(skip_empty_area=False)
            filled = ((number, cells) for number, cells in enumerate(rows, 1) if cells.count("") < len(cells))
            sheets.append((sheet.name, [(number, list(map(cell_text, cells)), None) for number, cells in filled]))
    pickle.dump(sheets, sys.stdout.buffer)


if __name__ == "__main__":
    _write_sheets(sys.argv[1:])
