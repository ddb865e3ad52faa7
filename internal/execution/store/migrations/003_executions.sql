-- +goose Up
-- Times are Unix milliseconds.
CREATE TABLE definitions (
    hash    TEXT PRIMARY KEY,
    used_at BIGINT NOT NULL,
    key_id  TEXT NOT NULL, -- empty unless the content holds a secret, and so is sealed
    content BYTEA NOT NULL
);
CREATE TABLE executions (
    id          TEXT PRIMARY KEY, -- a UUID that sorts by time
    workflow    TEXT NOT NULL,
    definition  TEXT NOT NULL,
    start       TEXT NOT NULL, -- the node
    mode        TEXT NOT NULL,
    host        TEXT NOT NULL, -- for a run by hand, which no worker may take
    delivery    TEXT,
    lane        TEXT NOT NULL, -- of the executions that share a limit
    lane_limit  BIGINT NOT NULL,
    created_at  BIGINT NOT NULL,

    status      TEXT NOT NULL,
    step        TEXT NOT NULL,
    detail      TEXT NOT NULL,
    finished_at BIGINT,
    wake_at     BIGINT,
    needs       TEXT NOT NULL, -- labels, with commas between
    job         BIGINT NOT NULL, -- River's; 0 while the next leg has none

    epoch       BIGINT NOT NULL,
    owner       TEXT NOT NULL,
    worker      TEXT NOT NULL,
    lease_until BIGINT NOT NULL,
    doubt       BOOLEAN NOT NULL,
    cancel      BOOLEAN NOT NULL,
    takeovers   BIGINT NOT NULL, -- since a leg last ended in good order

    pages       BIGINT NOT NULL, -- of its journal
    events      BIGINT NOT NULL,
    used_ms     BIGINT NOT NULL,
    bytes       BIGINT NOT NULL,
    disk_bytes  BIGINT, -- of its folder, once that has been measured
    memo        TEXT NOT NULL,
    response    TEXT NOT NULL
);
CREATE INDEX executions_by_status ON executions (status, id);
CREATE INDEX executions_by_workflow ON executions (workflow, id);
CREATE INDEX executions_by_wake ON executions (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX executions_by_lane ON executions (lane, status, id) WHERE lane <> '';
CREATE UNIQUE INDEX executions_by_delivery ON executions (workflow, delivery) WHERE delivery IS NOT NULL;
CREATE TABLE journal (
    execution  TEXT NOT NULL,
    page       BIGINT NOT NULL,
    epoch      BIGINT NOT NULL,
    last_event BIGINT NOT NULL,
    events     TEXT NOT NULL, -- a JSON list
    entries    TEXT NOT NULL, -- lines of JSON
    PRIMARY KEY (execution, page)
);
CREATE TABLE approvals (
    id         TEXT PRIMARY KEY,
    execution  TEXT NOT NULL,
    key        TEXT NOT NULL,
    node       TEXT NOT NULL,
    live       BOOLEAN NOT NULL,
    created_at BIGINT NOT NULL,
    deadline   BIGINT,
    decision   TEXT, -- JSON
    message    TEXT NOT NULL,
    details    TEXT NOT NULL,
    UNIQUE (execution, key)
);
CREATE TABLE workers (
    owner   TEXT PRIMARY KEY,
    name    TEXT NOT NULL,
    labels  TEXT NOT NULL,
    running BIGINT NOT NULL,
    seen_at BIGINT NOT NULL
);
CREATE TABLE files ( -- only PostgreSQL has any
    execution TEXT NOT NULL,
    name      TEXT NOT NULL,
    part      BIGINT NOT NULL,
    last      BOOLEAN NOT NULL,
    content   BYTEA NOT NULL,
    PRIMARY KEY (execution, name, part)
);
