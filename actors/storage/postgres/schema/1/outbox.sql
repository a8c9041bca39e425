-- The messages that wait for the webhook. `name` is null for those on shared problems.
CREATE TABLE {}outbox (
    number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id text NOT NULL,
    name text REFERENCES {}users ON DELETE CASCADE,
    value text NOT NULL
);

-- What a person has been told of each open incident: a row for each user who has some.
CREATE TABLE {}incidents (
    name text UNIQUE REFERENCES {}users ON DELETE CASCADE,
    value text NOT NULL,
    is_ending boolean NOT NULL
);
CREATE INDEX ON {}incidents (is_ending) WHERE is_ending;
