-- +goose Up
CREATE TABLE credentials (
    name       TEXT PRIMARY KEY,
    type       TEXT NOT NULL,
    key_id     TEXT NOT NULL,
    sealed     BYTEA NOT NULL, -- the fields as JSON, bound to the type and the name
    updated_at BIGINT NOT NULL -- Unix milliseconds
);
