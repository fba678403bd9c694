-- A batch commits what it changed in cells and tallies as one row here. Filing later applies many such rows
-- at once, so a busy counter is rewritten once for all of them. The state is the tables, and then these in order.
CREATE TABLE backlog (
    turn    bigint PRIMARY KEY,
    -- JSON in an LZ4 block, after its length as four little-endian bytes.
    changes bytea NOT NULL
) WITH (toast_tuple_target = 8160);
ALTER TABLE backlog ALTER changes SET STORAGE EXTERNAL;

CREATE TABLE filing (
    singleton boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    -- The last turn whose changes have left the backlog.
    filed     bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 10);
INSERT INTO filing DEFAULT VALUES;

-- A node from before the backlog would count without it. With this column gone, it can allow nothing.
ALTER TABLE cells RENAME value TO contents;

-- A batch commits its records as one row too. Each array is a column of `calls`, or with `usage_`, of
-- `usage_records`. An empty one stands for a column of NULL.
CREATE TABLE record_backlog (
    turn              bigint PRIMARY KEY,
    at                timestamptz[],
    id                uuid[],
    key_id            uuid[],
    approval_id       uuid[],
    used              bigint[],
    size              bigint[],
    repeats           integer[],
    replayed          boolean[],
    agent_id          text[] COLLATE "C",
    person            text[] COLLATE "C",
    tenant            text[] COLLATE "C",
    session_id        text[] COLLATE "C",
    kind              text[] COLLATE "C",
    name              text[] COLLATE "C",
    stage             text[] COLLATE "C",
    outcome           text[] COLLATE "C",
    code              text[] COLLATE "C",
    limit_id          text[] COLLATE "C",
    canonical         text[] COLLATE "C",
    limit_kind        text[] COLLATE "C",
    limit_source      text[] COLLATE "C",
    limit_unit        text[] COLLATE "C",
    seq               bigint[],
    context           bigint[],
    in_reply          boolean[],
    observed          jsonb[],
    usage_at          timestamptz[],
    usage_era         bigint[],
    usage_key_id      uuid[],
    usage_input       bigint[],
    usage_output      bigint[],
    usage_cache_read  bigint[],
    usage_cache_write bigint[],
    usage_queries     bigint[],
    usage_cost        bigint[],
    usage_estimated   boolean[],
    usage_agent_id    text[] COLLATE "C",
    usage_person      text[] COLLATE "C",
    usage_tenant      text[] COLLATE "C",
    usage_model       text[] COLLATE "C",
    usage_seq         bigint[],
    usage_request     uuid[],
    usage_settled_at  timestamptz[]
) WITH (toast_tuple_target = 8160);

-- These rows last a second, which is not worth compressing them for.
DO $$
DECLARE
    list name;
BEGIN
    FOR list IN SELECT attname FROM pg_attribute WHERE attrelid = 'record_backlog'::regclass AND attndims > 0 LOOP
        EXECUTE format('ALTER TABLE record_backlog ALTER %I SET STORAGE EXTERNAL', list);
    END LOOP;
END
$$;

-- A row now sums many records.
ALTER TABLE traffic_journal
    ALTER input TYPE numeric, ALTER output TYPE numeric, ALTER cache_read TYPE numeric, ALTER cache_write TYPE numeric,
    ALTER cost TYPE numeric, ALTER estimated_tokens TYPE numeric, ALTER estimated_cost TYPE numeric;
