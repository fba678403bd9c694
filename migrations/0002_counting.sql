-- What decisions read and write.

-- Every write to cells, tallies or approvals, and every change of policy, advances `turn` in the same
-- transaction. The row is the lock that orders them, and tells a node whether what it remembers holds.
CREATE TABLE ledger (
    singleton      boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    turn           bigint  NOT NULL DEFAULT 0,
    policy_version bigint  NOT NULL DEFAULT 0
) WITH (fillfactor = 10);
INSERT INTO ledger DEFAULT VALUES;

-- Counters, conversations, credits and the like. Only the rules know what a value means.
CREATE TABLE cells (
    series     text COLLATE "C" NOT NULL,
    subject    text COLLATE "C" NOT NULL,
    value      text NOT NULL,
    -- Rounded up to a day, so that most updates leave the indexes alone.
    keep_until timestamptz NOT NULL,
    PRIMARY KEY (series, subject)
) WITH (fillfactor = 70);
CREATE INDEX ON cells (keep_until, series);

-- Traffic summed by quarter hour, which divides every time zone's day. New limits start from these.
CREATE TABLE tallies (
    scope  text COLLATE "C" NOT NULL,
    slot   timestamptz NOT NULL,
    item   text COLLATE "C" NOT NULL,
    amount bigint NOT NULL,
    PRIMARY KEY (scope, slot, item)
) WITH (fillfactor = 80);

CREATE TABLE approvals (
    id         uuid PRIMARY KEY,
    state      text NOT NULL,
    arguments  text,
    -- The rest repeats parts of `state`, for the inbox to search by.
    agent_id   text NOT NULL,
    status     text NOT NULL,
    approvers  text[] NOT NULL,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON approvals (expires_at) WHERE status = 'pending';
CREATE INDEX ON approvals (agent_id, id);

CREATE TABLE calls (
    at          timestamptz NOT NULL,
    id          uuid NOT NULL,
    key_id      uuid NOT NULL,
    approval_id uuid,
    -- The count and size of the limit that refused the call, at that moment.
    used        bigint,
    size        bigint,
    -- Identical refusals within a minute share a record.
    repeats     integer NOT NULL,
    replayed    boolean NOT NULL,
    agent_id    text COLLATE "C" NOT NULL,
    person      text,
    tenant      text,
    session_id  text COLLATE "C",
    kind        text NOT NULL,
    name        text NOT NULL,
    stage       text NOT NULL,
    outcome     text NOT NULL,
    code        text,
    limit_id    text,
    PRIMARY KEY (at, id)
) PARTITION BY RANGE (at);
CREATE INDEX ON calls (agent_id, session_id, at) WHERE session_id IS NOT NULL;

-- Attaching, unlike CREATE TABLE ... PARTITION OF, does not block readers and writers of `calls`.
CREATE FUNCTION ensure_calls_partition(moment timestamptz) RETURNS void
LANGUAGE plpgsql SET timezone = 'UTC' AS $$
DECLARE
    monday timestamptz := date_trunc('week', moment);
    part   text        := 'calls_' || to_char(monday, 'YYYYMMDD');
BEGIN
    IF to_regclass(part) IS NOT NULL THEN
        RETURN;
    END IF;
    LOCK TABLE ONLY calls IN SHARE UPDATE EXCLUSIVE MODE;
    IF to_regclass(part) IS NULL THEN
        EXECUTE format('CREATE TABLE %I (LIKE calls)', part);
        EXECUTE format('ALTER TABLE calls ATTACH PARTITION %I FOR VALUES FROM (%L) TO (%L)',
                       part, monday, monday + interval '1 week');
    END IF;
END
$$;
