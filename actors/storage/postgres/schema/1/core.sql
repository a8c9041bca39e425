-- One row. Each write locks it, so writes have one order, in which `position` counts.
CREATE TABLE {}head (
    version integer NOT NULL,
    format integer NOT NULL,
    position bigint NOT NULL DEFAULT 0,
    trimmed bigint NOT NULL DEFAULT 0,  -- The log lacks what came up to here.
    leader text
);
INSERT INTO {}head (version, format) VALUES (1, 2);

-- `batch` counts a replica's writes, so that it can find out whether its last one was committed.
CREATE TABLE {}replicas (
    id text PRIMARY KEY,
    weight integer NOT NULL,
    batch bigint NOT NULL,
    seen_at timestamptz NOT NULL,
    sections text[] NOT NULL DEFAULT ARRAY[]::text[]
);

-- The shared state: a row of JSON for each field, and for each of the host's sections.
CREATE TABLE {}state (
    field text,
    key text,
    value text NOT NULL,
    position bigint NOT NULL,
    PRIMARY KEY (field, key)
);

-- Whatever else is kept for a user refers to this table, and so goes with them.
CREATE TABLE {}users (
    name text PRIMARY KEY,
    value text NOT NULL,
    due_at double precision,
    words_at double precision,
    position bigint NOT NULL
);
CREATE INDEX ON {}users (position);
CREATE INDEX ON {}users (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ON {}users (words_at) WHERE words_at IS NOT NULL;

CREATE TABLE {}set_aside (name text NOT NULL, value text NOT NULL);

-- The last few minutes' events, for the other replicas' subscribers.
CREATE TABLE {}log (
    position bigint PRIMARY KEY,
    writer text NOT NULL,
    name text,
    event text NOT NULL,
    at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE {}erasures (digest text PRIMARY KEY, at timestamptz NOT NULL, position bigint NOT NULL);
CREATE INDEX ON {}erasures (position);

-- Events from commands, which wait for the leader, as it has the host's sections.
CREATE TABLE {}spool (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text, event text NOT NULL);
