"""Rows wait on disk, so that a large campaign takes no more memory than a small one."""

import sqlite3
import weakref


def scratch_database(owner: object, tables: str) -> sqlite3.Connection:
    """SQLite deletes the file as it opens it. It is closed with its `owner`."""
    database = sqlite3.connect("", check_same_thread=False)  # a gateway reads in worker threads
    database.executescript(f"PRAGMA journal_mode = OFF; {tables}")
    weakref.finalize(owner, database.close)
    return database
