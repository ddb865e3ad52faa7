-- +goose Up

-- One row, which names the encryption key that the workers of a shared database have.
CREATE TABLE worker_key (
    id     BIGINT PRIMARY KEY,
    key_id TEXT NOT NULL
);

-- A file that holds a secret is sealed, part by part.
ALTER TABLE files ADD COLUMN sealed BOOLEAN NOT NULL DEFAULT FALSE;
