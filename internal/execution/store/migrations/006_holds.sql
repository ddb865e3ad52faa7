-- +goose Up

-- One row for each login or key that its vendor refuses. Times are Unix milliseconds.
CREATE TABLE holds (
    account       TEXT PRIMARY KEY,
    source        TEXT NOT NULL, -- JSON: where the secret is
    fingerprint   TEXT NOT NULL,
    kind          TEXT NOT NULL DEFAULT '', -- auth or credit
    problem       TEXT NOT NULL,
    opened_at     BIGINT NOT NULL,
    next_probe_at BIGINT NOT NULL,
    probing       BOOLEAN NOT NULL
);

-- The items that wait for a hold to be released.
CREATE TABLE hold_waiters (
    account   TEXT NOT NULL,
    execution TEXT NOT NULL,
    step      TEXT NOT NULL,
    item      BIGINT NOT NULL,
    probes    BIGINT NOT NULL, -- how often it has been woken to try the account
    PRIMARY KEY (account, execution, step, item)
);

-- Who has been told of a hold.
CREATE TABLE hold_audiences (
    account  TEXT NOT NULL,
    audience TEXT NOT NULL,
    PRIMARY KEY (account, audience)
);

-- What a call cost beyond its model's ordinary price, so that a call without a price can be given one later.
ALTER TABLE charges ADD COLUMN premium DOUBLE PRECISION NOT NULL DEFAULT 1; -- a factor on the price of its tokens
ALTER TABLE charges ADD COLUMN fees DOUBLE PRECISION NOT NULL DEFAULT 0; -- dollars for its web searches
