"""Tables in and out: the one reader and the one writer of CSV and Excel files."""

from leafscan.records.table import Table
from leafscan.records.table_reader import read_table
from leafscan.records.table_writer import write_rows

__all__ = ["Table", "read_table", "write_rows"]
