-- Thirty days of history for :agents agents: the rows that the engine would have written.
-- Agents and tenants follow Zipf's law. A conversation is 8 requests, a quarter of them to models.
SET timezone = 'UTC';
SET work_mem = '256MB';
SET synchronous_commit = off;
SET jit = off;

SELECT now() - interval '30 days 1 minute' AS start, :agents * 10 AS tenants, :agents * 625 AS conversations \gset
SELECT count(ensure_calls_partition(day)) AS days FROM generate_series(:'start'::timestamptz, now() + '1 day', '1 day') day \gset
SELECT setseed(0.5) AS fixed \gset

INSERT INTO tenants (id, last_seen_at) SELECT 'tenant-' || n, now() FROM generate_series(0, :tenants - 1) n;
UPDATE tenants SET name = 'Customer ' || substr(id, 8), quota = '{"qps": 1000}' WHERE id LIKE '%00';

CREATE TEMP TABLE conversations AS
WITH drawn AS MATERIALIZED (
    SELECT n, floor(power(:agents + 1, random()))::int - 1 AS agent, floor(power(:tenants + 1, random()))::int - 1 AS customer,
           CASE WHEN random() < 0.2 THEN 'Personal' ELSE 'Service' END AS key_name
    FROM generate_series(0, :conversations - 1) n)
SELECT n, :'start'::timestamptz + interval '720 hours' * (n::float / :conversations) AS began, 'chat-' || n AS session_id,
       agent, agent_id COLLATE "C", keys.id AS key_id, person,
       -- Each agent has customers of its own, and shares some with the next.
       'tenant-' || (agent * 10 + customer % 40) % :tenants AS tenant
FROM drawn JOIN runtime_keys keys ON agent_id = 'agent-' || agent AND keys.name = key_name
ORDER BY n;

CREATE TEMP VIEW requests AS
SELECT conversations.*, began + step * interval '3 seconds' AS at, kind, name,
       name = 'stripe/refund' AND n % 4 = 0 AS is_stopped
FROM conversations,
     LATERAL (VALUES (0, 'model', 'chat-large'), (1, 'tool', 'zendesk/get_ticket'), (2, 'tool', 'zendesk/get_ticket'),
                     (3, 'tool', 'github/get_pr'), (4, 'tool', 'service-' || agent % 40 || '/action_' || n % 3),
                     (5, 'model', 'chat-small'), (6, 'tool', 'stripe/refund'), (7, 'tool', 'gmail/send_email')
             ) steps(step, kind, name);

INSERT INTO calls (at, id, key_id, repeats, replayed, agent_id, person, tenant, session_id, kind, name, canonical, stage,
                   outcome, code, limit_id, limit_kind, limit_source, limit_unit, used, size)
SELECT at, md5(session_id || at)::uuid, key_id, 1, false, agent_id, person, tenant, session_id, kind, name, name, 'run',
       CASE WHEN is_stopped THEN 'block' ELSE 'allow' END, refusal.*
FROM requests LEFT JOIN (VALUES ('CALL_CAP_EXCEEDED', 'refunds', 'call_cap', 'org', 'calls', 200, 200)) refusal ON is_stopped;

INSERT INTO tallies (scope, slot, item, amount)
SELECT CASE WHEN is_stopped THEN 'stopped ' WHEN kind = 'tool' THEN 'calls ' ELSE 'models ' END || agent_id COLLATE "C",
       date_bin('15 minutes', at, '2000-01-01'),
       CASE WHEN is_stopped THEN 'call_cap org refunds' ELSE name END COLLATE "C", count(*)
FROM requests GROUP BY 1, 2, 3 ORDER BY 1, 2, 3;

INSERT INTO cells (series, subject, contents, keep_until)
SELECT 'conversation ' || agent_id, session_id,
       json_build_object('Conversation', json_build_object('last_active', began, 'calls', json_build_object(
           'github/get_pr', 1, 'gmail/send_email', 1, 'stripe/refund', (n % 4 <> 0)::int, 'zendesk/get_ticket', 2,
           'service-' || agent % 40 || '/action_' || n % 3, 1))),
       date_trunc('day', began) + interval '31 days'
FROM conversations;

INSERT INTO usage_records (at, era, key_id, input, output, cache_read, cache_write, queries, cost, estimated,
                           agent_id, person, tenant, model)
SELECT at, policy_version, key_id, input, output, 0, 0, 0,
       CASE name WHEN 'chat-large' THEN input * 2500 + output * 10000 ELSE input * 250 + output * 2000 END,
       false, agent_id, person, tenant, name
FROM ledger, requests, LATERAL (SELECT 500 + n % 2000 AS input, 100 + n % 300 AS output) tokens WHERE kind = 'model';

INSERT INTO usage_tallies (account, slot, model, era, input, output, cache_read, cache_write, queries, cost)
SELECT account COLLATE "C", date_bin('15 minutes', at, '2000-01-01'), model COLLATE "C", era, sum(input), sum(output), 0, 0, 0, sum(cost)
FROM usage_records,
     LATERAL (VALUES ('org'), ('agent ' || agent_id), ('key ' || key_id), ('person ' || person), ('tenant ' || tenant)) accounts(account)
WHERE account IS NOT NULL GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4;

VACUUM ANALYZE;
-- The server makes the reports' rollups again when they are in no zone.
UPDATE report_state SET timezone = '';
