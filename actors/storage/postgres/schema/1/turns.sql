-- Turns that were opened over HTTP and have not ended, so that any server can go on with one.
CREATE TABLE {}open_turns (
    id text PRIMARY KEY,
    name text NOT NULL REFERENCES {}users ON DELETE CASCADE,
    held_to text,
    value text NOT NULL,
    expires_at double precision NOT NULL
);
CREATE INDEX ON {}open_turns (name);
CREATE INDEX ON {}open_turns (expires_at);
