-- Prices, tenants, and what models have been used.

ALTER TABLE organization
    ADD quotas         jsonb  NOT NULL DEFAULT '{}',
    ADD quotas_version bigint NOT NULL DEFAULT 0,
    -- NULL is the table that the program comes with.
    ADD prices         jsonb,
    ADD prices_version bigint NOT NULL DEFAULT 0,
    -- Repricings and changes of window, after which counts are taken again from `usage_tallies`.
    ADD recounts       jsonb  NOT NULL DEFAULT '{}';

-- Those that an admin has listed, and those seen in traffic.
CREATE TABLE tenants (
    id           text COLLATE "C" PRIMARY KEY,
    name         text   NOT NULL DEFAULT '',
    -- Only the overrides.
    quota        jsonb  NOT NULL DEFAULT '{}',
    version      bigint NOT NULL DEFAULT 0,
    last_seen_at timestamptz
) WITH (fillfactor = 80);
CREATE INDEX ON tenants (id) WHERE quota <> '{}';

-- Usage by quarter hour for each account: the organization, an agent, a person, a key or a tenant.
-- The sums are numeric, so that no report can overflow one and fail its batch.
CREATE TABLE usage_tallies (
    account     text COLLATE "C" NOT NULL,
    slot        timestamptz NOT NULL,
    model       text COLLATE "C" NOT NULL,
    -- The policy version at the request, which says whether it came before a reset or a repricing.
    era         bigint  NOT NULL,
    input       numeric NOT NULL,
    output      numeric NOT NULL,
    cache_read  numeric NOT NULL,
    cache_write numeric NOT NULL,
    queries     numeric NOT NULL,
    cost        numeric NOT NULL,
    PRIMARY KEY (account, slot, model, era)
) WITH (fillfactor = 80);

-- Append only. Settling a reservation adds its negative, and then what was really used.
CREATE TABLE usage_records (
    -- When the request was made, which may be long before its report.
    at          timestamptz NOT NULL,
    era         bigint NOT NULL,
    key_id      uuid   NOT NULL,
    -- Tokens that were not cached.
    input       bigint NOT NULL,
    output      bigint NOT NULL,
    cache_read  bigint NOT NULL,
    cache_write bigint NOT NULL,
    queries     bigint NOT NULL,
    -- Nano-dollars, at the prices of the time.
    cost        bigint NOT NULL,
    estimated   boolean NOT NULL,
    agent_id    text NOT NULL,
    person      text,
    tenant      text,
    model       text NOT NULL
);
CREATE INDEX ON usage_records (at);
