-- `readers.py` says what a reader is. What a reader may see has a row in `seats`.

PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA secure_delete = ON;

CREATE TABLE negotiations (
    serial INTEGER PRIMARY KEY AUTOINCREMENT,  -- never used again
    id TEXT NOT NULL,
    opening TEXT NOT NULL,
    title TEXT,
    agents BLOB NOT NULL,
    candidates BLOB,  -- in a tender, the party with its candidates' agents
    metadata BLOB NOT NULL,
    words TEXT NOT NULL,  -- what a search looks in
    opener TEXT,
    traceparent TEXT,
    phase TEXT NOT NULL DEFAULT 'joining',
    round INTEGER NOT NULL DEFAULT 0,
    drafts INTEGER NOT NULL DEFAULT 0,  -- how many were sent, to all of a tender's winners
    winner TEXT,  -- the candidate that has the open draft, or the deal
    bids INTEGER,
    terms BLOB,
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
    candidate TEXT,
    agents BLOB,  -- a candidate has these two in place of the negotiation's
    words TEXT,
    in_campaign INTEGER NOT NULL,  -- a row of one, and the reader is not its guest
    status TEXT NOT NULL DEFAULT 'open',
    reason TEXT,
    owes TEXT,
    joined INTEGER,  -- the entry
    playbook TEXT,  -- its digest
    secret_digest TEXT,  -- if a link's holder joined with a secret
    left_by TEXT,  -- 'decline' or 'withdraw'
    strategy TEXT,  -- once the journal names one
    approval INTEGER,  -- whether it joined subject to approval
    draft INTEGER NOT NULL DEFAULT 0,  -- the latest that it was sent, as it counts them
    answered INTEGER NOT NULL DEFAULT 0,  -- the entry of its latest answer to a draft
    PRIMARY KEY (serial, reader)
) WITHOUT ROWID;
CREATE INDEX seats_by_age ON seats (reader, opened_at, opening);
CREATE INDEX seats_by_status ON seats (reader, status, opened_at, opening);
CREATE INDEX single_seats_by_age ON seats (reader, opened_at, opening) WHERE NOT in_campaign;
CREATE INDEX single_seats_by_status ON seats (reader, status, opened_at, opening)
    WHERE NOT in_campaign;
CREATE INDEX seats_that_owe ON seats (reader, opened_at, opening) WHERE owes IS NOT NULL;

-- So that counting takes no longer as history grows.
CREATE TABLE totals (
    reader TEXT,
    in_campaign INTEGER,
    status TEXT,
    count INTEGER NOT NULL,
    PRIMARY KEY (reader, in_campaign, status)
) WITHOUT ROWID;
CREATE TRIGGER seat_added AFTER INSERT ON seats BEGIN
    INSERT INTO totals VALUES (new.reader, new.in_campaign, new.status, 1)
        ON CONFLICT DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER seat_closed AFTER UPDATE OF status ON seats BEGIN
    UPDATE totals SET count = count - 1
        WHERE (reader, in_campaign, status) = (old.reader, old.in_campaign, old.status);
    INSERT INTO totals VALUES (new.reader, new.in_campaign, new.status, 1)
        ON CONFLICT DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER seat_erased AFTER DELETE ON seats BEGIN
    UPDATE totals SET count = count - 1
        WHERE (reader, in_campaign, status) = (old.reader, old.in_campaign, old.status);
    DELETE FROM totals WHERE reader = old.reader AND count = 0;
END;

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

CREATE TABLE links (key TEXT PRIMARY KEY, digest TEXT NOT NULL, grant BLOB NOT NULL);
CREATE INDEX links_by_digest ON links (digest);

CREATE TABLE guest_tickets (
    opening TEXT,
    guest TEXT,
    negotiation TEXT NOT NULL,
    party TEXT NOT NULL,
    secret TEXT NOT NULL,
    part INTEGER NOT NULL,
    PRIMARY KEY (opening, guest)
) WITHOUT ROWID;

-- The timekeeper's.
CREATE TABLE waits (
    opening TEXT PRIMARY KEY,
    round INTEGER NOT NULL,
    drafts INTEGER NOT NULL,
    deadline INTEGER NOT NULL,
    due INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX waits_by_due ON waits (due);

CREATE TABLE bookmarks (key BLOB PRIMARY KEY, bookmark BLOB NOT NULL);

-- For each token with a mandate, the negotiations that `scopes.py` has judged.
CREATE TABLE scopes (
    serial INTEGER,
    token TEXT,
    objection TEXT,  -- unset if it is within the mandate
    PRIMARY KEY (serial, token)
) WITHOUT ROWID;
