"""Two Osiris services in one program: `seats.py hold` and `seats.py free`.

The input is JSON on stdin, and the output JSON on stdout. Each call is one SQLite
transaction, which stores its key together with its effect.
"""

import json
import os
import sqlite3
import sys
from contextlib import closing
from typing import Any

SEATS_ON_A_TRAIN = 4

SCHEMA = """
CREATE TABLE IF NOT EXISTS holds (
    key    TEXT PRIMARY KEY,
    train  TEXT,
    seats  INTEGER,
    result TEXT  -- NULL once the hold is undone
)
"""


class Refusal(Exception):
    """A permanent error: trying again would not help."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def hold(db: sqlite3.Connection, key: str, request: Any) -> Any:
    """Hold seats, once for each key."""
    known = db.execute("SELECT result FROM holds WHERE key = ?", [key]).fetchone()
    if known and known[0] is None:
        raise Refusal("undone", "this call came after its compensation")
    if known:
        return json.loads(known[0])  # a repeat gets the first answer

    train, seats = read_request(request)
    (taken,) = db.execute(
        "SELECT coalesce(sum(seats), 0) FROM holds WHERE train = ?", [train]
    ).fetchone()
    left = SEATS_ON_A_TRAIN - taken
    if seats > left:
        raise Refusal("sold_out", f"the train {train} has {left} seats left")
    result = {"train": train, "left": left - seats}
    db.execute(
        "INSERT INTO holds VALUES (?, ?, ?, ?)", [key, train, seats, json.dumps(result)]
    )
    return result


def free(db: sqlite3.Connection, undone_key: str) -> None:
    """Undo a hold, which may never have run.

    It goes by the key, since the hold's result may be unknown. The row stays, so
    that a hold which is still on its way is refused.
    """
    db.execute("INSERT OR REPLACE INTO holds (key) VALUES (?)", [undone_key])


def read_request(request: Any) -> tuple[str, int]:
    if isinstance(request, dict):
        train, seats = request.get("train"), request.get("seats")
        if isinstance(train, str) and type(seats) is int and seats > 0:
            return train, seats
    raise Refusal("bad_input", "give a train's name and a whole number of seats from 1")


def serve(action: str) -> Any:
    request = json.load(sys.stdin.buffer)
    path = os.environ.get("SEATS_DB", "seats.db")
    with closing(sqlite3.connect(path, isolation_level=None)) as db, db:
        db.execute("BEGIN IMMEDIATE")  # another attempt with this key waits here
        db.execute(SCHEMA)
        if action == "hold":
            return hold(db, os.environ["OSIRIS_KEY"], request)
        if not os.environ.get("OSIRIS_UNDOES"):
            raise Refusal("bad_input", "free is only for a compensate block")
        free(db, os.environ["OSIRIS_UNDOES"])
        return None


def main() -> int:
    if sys.argv[1:] not in (["hold"], ["free"]):
        print("usage: seats.py hold|free", file=sys.stderr)
        return 2
    try:
        print(json.dumps(serve(sys.argv[1])))  # only after the commit
        return 0
    except Refusal as refusal:
        # An error on stdout makes the failure permanent.
        print(json.dumps({"error": {"code": refusal.code, "message": str(refusal)}}))
    except sqlite3.OperationalError as error:
        # Without one it is transient, and the step's retry block applies.
        print(f"the database is not available: {error}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
