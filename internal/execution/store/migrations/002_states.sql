-- +goose Up
CREATE TABLE states (
    workflow   TEXT NOT NULL,
    key        TEXT NOT NULL,
    data       TEXT NOT NULL, -- a JSON object
    untrusted  TEXT, -- where untrusted data in it came from, if there is any
    updated_at BIGINT NOT NULL, -- Unix milliseconds
    PRIMARY KEY (workflow, key)
);
