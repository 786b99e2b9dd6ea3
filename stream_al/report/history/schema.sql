-- Times are in seconds since 1970. `written` is the time of a Kafka record; all others are event time.

-- How far each partition has been read.
CREATE TABLE positions (
    topic TEXT, partition INTEGER, offset INTEGER NOT NULL, identity TEXT, skipped INTEGER NOT NULL,
    PRIMARY KEY (topic, partition)
) WITHOUT ROWID;

-- Where and when the latest record of each key in a compacted topic was written.
CREATE TABLE latest (
    key BLOB, topic TEXT, partition INTEGER NOT NULL, written REAL NOT NULL,
    PRIMARY KEY (key, topic)
) WITHOUT ROWID;

CREATE TABLE streams (
    number INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    longest REAL NOT NULL DEFAULT 0,  -- Of its stops: how far before a date one can begin and still reach it.
    status BLOB,
    written REAL
);

-- Streams that have counted more stops than the topics still held when they were read.
CREATE TABLE gaps (stream INTEGER PRIMARY KEY, missing INTEGER NOT NULL, counted INTEGER NOT NULL);

CREATE TABLE verdicts (
    number INTEGER PRIMARY KEY,
    stream INTEGER NOT NULL,
    id TEXT NOT NULL,
    time REAL NOT NULL,
    answered REAL NOT NULL,  -- When the first verdict with people's present answer was written.
    open INTEGER NOT NULL,
    pending INTEGER NOT NULL DEFAULT 0,  -- The service has yet to read the label in `corrected`.
    message BLOB NOT NULL,
    corrected BLOB,  -- The verdict with the labels that the service has not applied, if there are any.
    UNIQUE (stream, id)
);
CREATE INDEX unsettled_verdicts ON verdicts (stream) WHERE open OR pending;
CREATE INDEX commented_verdicts ON verdicts (stream) WHERE instr(coalesce(corrected, message), '"comment":');

-- Who named which cause, with which code. Few differ, so a search or a new name looks only here.
CREATE TABLE attributions (
    number INTEGER PRIMARY KEY, stream INTEGER NOT NULL,
    label TEXT, code TEXT, source TEXT NOT NULL, labeller TEXT, request TEXT, is_stop INTEGER NOT NULL
);
CREATE INDEX attributions_of_stream ON attributions (stream);

CREATE TABLE products (
    number INTEGER PRIMARY KEY, stream INTEGER NOT NULL, folded TEXT NOT NULL, name TEXT NOT NULL,
    UNIQUE (stream, folded)
);

-- What reports add up: a row for each case, or for each part of a stop whose cause changed.
CREATE TABLE bookings (
    stream INTEGER, time REAL, verdict INTEGER, part INTEGER,
    piece INTEGER,  -- A pause, such as a break, cuts a part into pieces.
    start REAL NOT NULL,
    seconds REAL,
    attribution INTEGER NOT NULL,
    product INTEGER NOT NULL,  -- 0 for none.
    chance REAL,  -- Null unless a person has answered; 0 if the chance of being asked is unknown.
    trust REAL NOT NULL,  -- The chance that the answer is right.
    guesses BLOB NOT NULL,  -- Attributions and their probabilities without an answer, packed to be read quickly.
    PRIMARY KEY (stream, time, verdict, part, piece)
) WITHOUT ROWID;
CREATE INDEX requested_answers ON bookings (stream, time) WHERE chance > 0 AND piece = 0;
CREATE INDEX booked_attributions ON bookings (attribution);

-- The lead's states.
CREATE TABLE periods (
    stream INTEGER, start REAL, end REAL NOT NULL, state INTEGER NOT NULL, product INTEGER NOT NULL,
    PRIMARY KEY (stream, start)
) WITHOUT ROWID;

-- A label request, or the same evidence for a stop that nobody was asked about. Compressed.
CREATE TABLE evidence (
    stream INTEGER NOT NULL, id TEXT NOT NULL, written REAL NOT NULL, message BLOB NOT NULL,
    UNIQUE (stream, id)
);
CREATE INDEX evidence_by_age ON evidence (written);

-- People's labels.
CREATE TABLE labels (
    partition INTEGER NOT NULL, offset INTEGER NOT NULL, stream INTEGER NOT NULL, id TEXT NOT NULL,
    written REAL NOT NULL, message BLOB NOT NULL,
    reason TEXT, detail TEXT,  -- Why it does not count.
    too_late INTEGER NOT NULL,  -- The service had forgotten its stop. It counts, unless it is in conflict.
    old INTEGER NOT NULL,  -- It was read after its dead letter, if it had one, had expired.
    UNIQUE (partition, offset)
);
CREATE INDEX labels_of_case ON labels (stream, id);
CREATE INDEX labels_by_age ON labels (written);
