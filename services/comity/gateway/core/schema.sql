-- A reader is an agent's name, or '' for the operator. What a reader may see has a row in `seats`.

PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA secure_delete = ON;

CREATE TABLE negotiations (
    serial INTEGER PRIMARY KEY AUTOINCREMENT,  -- never used again
    id TEXT NOT NULL,
    opening TEXT NOT NULL,
    title TEXT,
    agents BLOB NOT NULL,
    metadata BLOB NOT NULL,
    opener TEXT,
    phase TEXT NOT NULL DEFAULT 'joining',
    reason TEXT,
    round INTEGER NOT NULL DEFAULT 0,
    draft INTEGER NOT NULL DEFAULT 0,  -- the latest that was sent
    is_cancelled INTEGER NOT NULL DEFAULT 0,
    decided INTEGER NOT NULL DEFAULT 0,  -- the latest entry that holds a decision
    wait_began_at INTEGER NOT NULL,
    deadline INTEGER,
    size INTEGER NOT NULL,  -- about the bytes of its entries
    part INTEGER NOT NULL,
    first INTEGER NOT NULL,  -- the offset of its first entry
    last INTEGER,  -- and that of its latest decision
    decided_at REAL  -- when that was read, by the monotonic clock
);
CREATE INDEX negotiations_by_id ON negotiations (id);
CREATE INDEX negotiations_by_opening ON negotiations (opening);
CREATE INDEX closed_negotiations ON negotiations (part, first) WHERE phase = 'closed';

CREATE TABLE extensions (serial INTEGER, id TEXT, PRIMARY KEY (serial, id)) WITHOUT ROWID;

CREATE TABLE copies (opening TEXT, part INTEGER, offset INTEGER, line BLOB NOT NULL);
CREATE UNIQUE INDEX copies_by_opening ON copies (opening, part, offset);

CREATE TABLE entries (serial INTEGER, number INTEGER, offset INTEGER, line BLOB NOT NULL);
CREATE UNIQUE INDEX entries_in_order ON entries (serial, number);

CREATE TABLE seats (
    serial INTEGER,
    reader TEXT,
    opened_at INTEGER NOT NULL,
    opening TEXT NOT NULL,
    party TEXT,
    status TEXT NOT NULL DEFAULT 'open',
    owes TEXT,
    joined INTEGER,  -- the entry
    playbook TEXT,  -- its digest
    left_by TEXT,  -- 'decline' or 'withdraw'
    strategy TEXT,  -- once the journal names one
    approval INTEGER,  -- whether it joined subject to approval
    answered INTEGER NOT NULL DEFAULT 0,  -- the entry of its latest answer to a draft
    PRIMARY KEY (serial, reader)
) WITHOUT ROWID;
CREATE INDEX seats_by_age ON seats (reader, opened_at, opening);
CREATE INDEX seats_by_status ON seats (reader, status, opened_at, opening);
CREATE INDEX seats_that_owe ON seats (reader, opened_at, opening) WHERE owes IS NOT NULL;

CREATE TABLE notes (
    reader TEXT,
    key TEXT,
    value TEXT,
    opened_at INTEGER,
    opening TEXT,
    serial INTEGER NOT NULL,
    PRIMARY KEY (reader, key, value, opened_at, opening)
) WITHOUT ROWID;

-- Both counts are of one reader's own events, so they tell it nothing about anybody else's.
CREATE TABLE events (
    serial INTEGER,
    reader TEXT,
    number INTEGER,  -- within the negotiation, from 0
    part INTEGER NOT NULL,
    position INTEGER NOT NULL,  -- within the journal's partition, from 1
    place INTEGER NOT NULL,  -- the same on every instance, and never shown as it is
    type TEXT NOT NULL,
    entry INTEGER NOT NULL,
    at INTEGER NOT NULL,
    round INTEGER NOT NULL,
    draft INTEGER NOT NULL,
    deadline INTEGER,
    PRIMARY KEY (serial, reader, number)
) WITHOUT ROWID;
CREATE UNIQUE INDEX events_by_position ON events (reader, part, position);
