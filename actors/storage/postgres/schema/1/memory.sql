-- An id is never used again, so a job that holds one cannot write to a user who has come back.
CREATE TABLE {}memory_owners (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE REFERENCES {}users ON DELETE CASCADE,
    serial bigint NOT NULL  -- That of the newest entry.
);

CREATE TABLE {}memories (
    owner bigint REFERENCES {}memory_owners ON DELETE CASCADE,
    serial bigint,
    kind text NOT NULL,
    at double precision NOT NULL,
    key text NOT NULL,
    text text NOT NULL,
    reply text,
    turn text,
    terms tsvector NOT NULL,  -- Hashes, and not PostgreSQL's own words.
    PRIMARY KEY (owner, serial)
);
CREATE UNIQUE INDEX ON {}memories (owner, key) WHERE kind <> 'exchange';
CREATE INDEX ON {}memories (owner, left(turn, 200));  -- A host's id may be too long for an index.
CREATE INDEX ON {}memories ((kind || ''), at);  -- For expiry alone.

-- How far each job has read a user's exchanges.
CREATE TABLE {}memory_marks (
    owner bigint REFERENCES {}memory_owners ON DELETE CASCADE,
    name text,
    value bigint NOT NULL,
    PRIMARY KEY (owner, name)
);

CREATE TABLE {}model_calls (job text PRIMARY KEY, day bigint NOT NULL, calls bigint NOT NULL);

CREATE TABLE {}memory_counts (kind text PRIMARY KEY, n bigint NOT NULL);
CREATE FUNCTION {}count_memories() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO {}memory_counts AS counts
    SELECT kind, count(*) * TG_ARGV[0]::integer FROM changed GROUP BY kind
    ON CONFLICT (kind) DO UPDATE SET n = counts.n + excluded.n;
    RETURN NULL;
END $$;
CREATE TRIGGER added AFTER INSERT ON {}memories REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION {}count_memories('1');
CREATE TRIGGER removed AFTER DELETE ON {}memories REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION {}count_memories('-1');

-- Takes the lock of every write. Given a replica, it fails the transaction unless that one leads.
CREATE FUNCTION {}lock_as(replica text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    holder text;
BEGIN
    SELECT leader INTO holder FROM {}head FOR UPDATE;
    IF replica IS NOT NULL AND holder IS DISTINCT FROM replica THEN
        RAISE EXCEPTION 'this replica no longer leads';
    END IF;
END $$;
