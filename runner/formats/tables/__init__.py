"""Reads CSV, Excel and OpenDocument spreadsheets as people save them. Every cell comes back as the text it shows."""

from runner.formats.tables.lookup_table import MAX_BYTES, Table, read_table
from runner.formats.tables.rows import TableError

__all__ = ["MAX_BYTES", "Table", "TableError", "read_table"]
