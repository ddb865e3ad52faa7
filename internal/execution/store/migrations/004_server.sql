-- +goose Up
-- Times are Unix milliseconds.
CREATE TABLE tokens (
    name       TEXT PRIMARY KEY,
    role       TEXT NOT NULL,
    hash       TEXT NOT NULL UNIQUE, -- SHA-256
    created_at BIGINT NOT NULL
);
CREATE TABLE workflows ( -- those from the API
    id         TEXT PRIMARY KEY,
    active     BOOLEAN NOT NULL,
    version    TEXT NOT NULL, -- a hash of the document
    updated_at BIGINT NOT NULL,
    document   TEXT NOT NULL -- JSON, sealed if it holds a secret
);
CREATE TABLE schedules (
    workflow  TEXT NOT NULL,
    node      TEXT NOT NULL,
    rule      TEXT NOT NULL, -- what next_fire was worked out from
    next_fire BIGINT NOT NULL, -- the first tick that has not been dealt with
    PRIMARY KEY (workflow, node)
);
