-- How long things are kept, and what lets the oldest be found.

-- In days. NULL is for ever.
CREATE TABLE retention (
    singleton     boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    call_days     integer DEFAULT 90 CHECK (call_days > 0),
    argument_days integer DEFAULT 30 CHECK (argument_days > 0),
    rollup_days   integer CHECK (rollup_days > 0),
    audit_days    integer CHECK (audit_days > 0),
    -- Nothing is deleted before this, so that the admins of an upgraded installation can choose first.
    begins_at     timestamptz
);
INSERT INTO retention (begins_at)
SELECT CASE WHEN turn > 0 OR EXISTS (SELECT FROM people) THEN now() + interval '30 days' END FROM ledger;

-- What is older than these may be gone. They move before anything is deleted, and never while rollups are made.
ALTER TABLE report_state
    ADD calls_from   timestamptz NOT NULL DEFAULT 'epoch',
    ADD usage_from   timestamptz NOT NULL DEFAULT 'epoch',
    ADD rollups_from date;

-- On an expression, so that a decision's query cannot be planned on one of these in place of the primary key.
CREATE INDEX ON tallies ((slot AT TIME ZONE 'UTC'));
CREATE INDEX ON usage_tallies ((slot AT TIME ZONE 'UTC')) WHERE account LIKE 'tenant %';
CREATE INDEX ON usage_tallies ((slot AT TIME ZONE 'UTC')) WHERE account NOT LIKE 'tenant %';

CREATE INDEX ON approvals (expires_at) WHERE arguments IS NOT NULL;
CREATE INDEX ON approvals (expires_at) WHERE arguments IS NULL;
CREATE INDEX ON audit (at);
