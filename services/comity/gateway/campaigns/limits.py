"""The stated limits of a sheet. One that is past any of them is refused."""

MAX_SHEET_BYTES = 32 * 2**20
MAX_UNPACKED_BYTES = 256 * 2**20
MAX_ROWS = 200_000
MAX_COLUMNS = 200
MAX_ROW_CHARACTERS = 30_000
"""So that any cell fits one of an XLSX."""
MAX_TITLE_ROWS = 50
"""How many rows that are not empty may stand above the headings."""

TOO_MANY_ROWS = f"has more rows than the limit of {MAX_ROWS:,}; make several campaigns"
TOO_MANY_COLUMNS = f"has more columns than the limit of {MAX_COLUMNS}"
