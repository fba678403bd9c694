-- $1 tool calls, every one of which the benchmark's caps match, over the six days before $2. Half are
-- the proposals and runs of actions. A conversation has 20 calls. Then as many lines of the books: a third are
-- reservations, and the rest settle them two seconds later.
WITH agents AS (
    INSERT INTO agents (id, name, created_at) SELECT 'a' || n, 'a' || n, $2 FROM generate_series(0, 19) n
), calls AS (
    INSERT INTO calls (at, id, seq, context, key_id, repeats, replayed, agent_id, tenant, session_id, kind, name,
                       canonical, stage, outcome)
    SELECT $2 - interval '6 days' * (1 - n::float / $1), gen_random_uuid(), n, n - (n % 4 = 1)::integer,
           md5(agent)::uuid, 1, false, agent, 'default', 'conversation-' || n / 20, 'tool', 'stripe/refund',
           'stripe/refund', CASE n % 4 WHEN 0 THEN 'proposed' ELSE 'run' END, 'allow'
    FROM generate_series(0, $1 - 1) n, concat('a', n / 20 % 20) agent
)
INSERT INTO usage_records (at, seq, request, settled_at, era, key_id, input, output, cache_read, cache_write, queries,
                           cost, estimated, agent_id, tenant, model)
SELECT made.at, n, md5((n / 3)::text)::uuid, CASE WHEN n % 3 > 0 THEN made.at + interval '2 seconds' END, 0,
       md5(agent)::uuid, 1000 * sign, 200 * sign, 0, 0, sign, 4500000 * sign, n % 3 < 2, agent, 'default', 'gpt-4o'
FROM generate_series(0, $1 - 1) n, concat('a', n / 3 % 20) agent,
     LATERAL (SELECT $2 - interval '6 days' * (1 - (n - n % 3)::float / $1) AS at,
                     CASE n % 3 WHEN 1 THEN -1 ELSE 1 END AS sign) made
