-- The observing limits that would have refused a call that ran, each with its count at that moment.
ALTER TABLE calls ADD COLUMN observed jsonb;
CREATE INDEX ON calls (at) WHERE observed IS NOT NULL;
