-- Rollups for reports. All of them can be made again from `calls` and `usage_records`.

ALTER TABLE calls
    -- The tool in its one spelling, or the model.
    ADD canonical    text NOT NULL DEFAULT '',
    ADD limit_kind   text,
    ADD limit_source text,
    ADD limit_unit   text;
CREATE INDEX ON calls (agent_id, at);
CREATE INDEX ON calls (tenant, at) WHERE tenant <> 'default';
CREATE INDEX ON calls (at) WHERE outcome <> 'allow';

-- Calls and usage in one shape. Text that a row has none of is empty.
CREATE VIEW traffic AS
SELECT at, agent_id COLLATE "C" AS agent, key_id::text AS key, coalesce(person, '') AS person,
       coalesce(tenant, '') AS tenant,
       CASE kind WHEN 'model' THEN canonical ELSE '' END AS model,
       CASE kind WHEN 'tool' THEN canonical ELSE '' END AS tool,
       CASE outcome WHEN 'allow' THEN repeats ELSE 0 END::bigint AS allowed,
       CASE outcome WHEN 'block' THEN repeats ELSE 0 END::bigint AS blocked,
       CASE outcome WHEN 'ask' THEN repeats ELSE 0 END::bigint AS held,
       0::bigint AS input, 0::bigint AS output, 0::bigint AS cache_read, 0::bigint AS cache_write, 0::bigint AS cost,
       0::bigint AS estimated_tokens, 0::bigint AS estimated_cost
FROM calls
UNION ALL
SELECT at, agent_id COLLATE "C", key_id::text, coalesce(person, ''), coalesce(tenant, ''), model, '',
       0::bigint, 0::bigint, 0::bigint,
       input * reported, output * reported, cache_read * reported, cache_write * reported, cost * reported,
       (input + output) * (1 - reported), cost * (1 - reported)
FROM (SELECT *, (NOT estimated)::integer AS reported FROM usage_records) usage;

-- What has been recorded and is not rolled up yet. Decisions only append here.
CREATE TABLE traffic_journal (LIKE traffic);

CREATE TABLE report_state (
    singleton boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    -- The zone of the rollups' days. When it is not the organization's, they are made again.
    timezone  text NOT NULL DEFAULT ''
);
INSERT INTO report_state DEFAULT VALUES;

-- One dimension at a time. The sums are numeric, so that none can overflow and stop the rollup.
CREATE TABLE traffic_sums (
    -- 'total', or a column of `traffic`.
    dimension        text COLLATE "C" NOT NULL,
    -- 'month', 'week' or 'day'; 'slot', a quarter hour, for the total and for agents.
    grain            text COLLATE "C" NOT NULL,
    period           timestamptz NOT NULL,
    value            text COLLATE "C" NOT NULL,
    allowed          bigint  NOT NULL,
    blocked          bigint  NOT NULL,
    held             bigint  NOT NULL,
    input            numeric NOT NULL,
    output           numeric NOT NULL,
    cache_read       numeric NOT NULL,
    cache_write      numeric NOT NULL,
    cost             numeric NOT NULL,
    estimated_tokens numeric NOT NULL,
    estimated_cost   numeric NOT NULL,
    PRIMARY KEY (dimension, grain, period, value)
) WITH (fillfactor = 85);
CREATE INDEX ON traffic_sums (value, grain, period) WHERE dimension = 'agent';

-- Every dimension together, for reports that filter or that group by several.
CREATE TABLE traffic_days (
    agent            text COLLATE "C" NOT NULL,
    period           timestamptz NOT NULL,
    key              text COLLATE "C" NOT NULL,
    person           text COLLATE "C" NOT NULL,
    tenant           text COLLATE "C" NOT NULL,
    model            text COLLATE "C" NOT NULL,
    tool             text COLLATE "C" NOT NULL,
    allowed          bigint  NOT NULL,
    blocked          bigint  NOT NULL,
    held             bigint  NOT NULL,
    input            numeric NOT NULL,
    output           numeric NOT NULL,
    cache_read       numeric NOT NULL,
    cache_write      numeric NOT NULL,
    cost             numeric NOT NULL,
    estimated_tokens numeric NOT NULL,
    estimated_cost   numeric NOT NULL,
    PRIMARY KEY (agent, period, key, tenant, model, tool, person)
) WITH (fillfactor = 85);
CREATE INDEX ON traffic_days (period);
CREATE INDEX ON traffic_days (tenant, period);

-- Repricings whose corrections have yet to be entered in `usage_records`. Prices are nano-dollars a million.
CREATE TABLE repricings (
    version     bigint PRIMARY KEY,
    model       text NOT NULL,
    since       timestamptz NOT NULL,
    input       bigint NOT NULL,
    output      bigint NOT NULL,
    cache_read  bigint NOT NULL,
    cache_write bigint NOT NULL
);
