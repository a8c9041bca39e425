-- Each user's visits and last position, as the JSON that a folder keeps in a file.
CREATE TABLE {}visits (
    name text PRIMARY KEY REFERENCES {}users ON DELETE CASCADE,
    value text NOT NULL,
    oldest double precision,  -- When the first visit ended.
    -- When the leader's source of that name is to look at the user next.
    departures double precision,
    weather double precision,
    version bigint NOT NULL DEFAULT 0  -- Counts the times that they were made due.
);
CREATE INDEX ON {}visits (oldest) WHERE oldest IS NOT NULL;
CREATE INDEX ON {}visits (departures, name) WHERE departures IS NOT NULL;
CREATE INDEX ON {}visits (weather, name) WHERE weather IS NOT NULL;
