-- Moves the oldest batches' records into their tables, and their sums into the journal.
WITH step AS (
    -- One filing at a time, since two could deadlock on a refusal. The later one finds the rows gone.
    SELECT turn FROM record_backlog WHERE (SELECT pg_advisory_xact_lock('record_backlog'::regclass::bigint) IS NOT NULL)
    ORDER BY turn LIMIT $1
), taken AS (
    DELETE FROM record_backlog WHERE turn = ANY(ARRAY(SELECT turn FROM step)) RETURNING *
), new_calls AS (
    -- In the shape of the table `calls`.
    SELECT unnest(at) AS at, unnest(id) AS id, unnest(key_id) AS key_id, unnest(approval_id) AS approval_id,
           unnest(used) AS used, unnest(size) AS size, unnest(repeats) AS repeats, unnest(replayed) AS replayed,
           unnest(agent_id) AS agent_id, unnest(person) AS person, unnest(tenant) AS tenant,
           unnest(session_id) AS session_id, unnest(kind) AS kind, unnest(name) AS name, unnest(stage) AS stage,
           unnest(outcome) AS outcome, unnest(code) AS code, unnest(limit_id) AS limit_id,
           unnest(canonical) AS canonical, unnest(limit_kind) AS limit_kind, unnest(limit_source) AS limit_source,
           unnest(limit_unit) AS limit_unit, unnest(seq) AS seq, unnest(context) AS context,
           unnest(in_reply) AS in_reply, unnest(observed) AS observed
    FROM taken
), allows_recorded AS (
    INSERT INTO calls SELECT * FROM new_calls WHERE outcome = 'allow'
), refusals_recorded AS (
    INSERT INTO calls
    SELECT DISTINCT ON (at, id)
           at, id, key_id, approval_id, used, size, sum(repeats) OVER (PARTITION BY at, id), replayed, agent_id, person,
           tenant, session_id, kind, name, stage, outcome, code, limit_id, canonical, limit_kind, limit_source,
           limit_unit, seq, context, in_reply, observed
    FROM new_calls WHERE outcome <> 'allow' ORDER BY at, id, seq
    ON CONFLICT (at, id) DO UPDATE SET repeats = calls.repeats + excluded.repeats
), usage_recorded AS (
    INSERT INTO usage_records (at, era, key_id, input, output, cache_read, cache_write, queries, cost, estimated,
                               agent_id, person, tenant, model, seq, request, settled_at)
    SELECT unnest(usage_at), unnest(usage_era), unnest(usage_key_id), unnest(usage_input), unnest(usage_output),
           unnest(usage_cache_read), unnest(usage_cache_write), unnest(usage_queries), unnest(usage_cost),
           unnest(usage_estimated), unnest(usage_agent_id), unnest(usage_person), unnest(usage_tenant),
           unnest(usage_model), unnest(usage_seq), unnest(usage_request), unnest(usage_settled_at)
    FROM taken
    RETURNING *, (NOT estimated)::integer AS reported
), journalled AS (
    -- In the shape of the view `traffic`.
    INSERT INTO traffic_journal
    SELECT date_bin('15 minutes', at, 'epoch'), agent_id, key_id, coalesce(person, ''), coalesce(tenant, ''),
           CASE kind WHEN 'model' THEN canonical ELSE '' END, CASE kind WHEN 'tool' THEN canonical ELSE '' END,
           sum(repeats * (outcome = 'allow')::integer), sum(repeats * (outcome = 'block')::integer),
           sum(repeats * (outcome = 'ask')::integer), 0, 0, 0, 0, 0, 0, 0
    FROM new_calls GROUP BY key_id, 1, agent_id, person, tenant, kind, canonical
    UNION ALL
    SELECT date_bin('15 minutes', at, 'epoch'), agent_id, key_id, coalesce(person, ''), coalesce(tenant, ''), model, '',
           0, 0, 0, sum(input * reported), sum(output * reported), sum(cache_read * reported),
           sum(cache_write * reported), sum(cost * reported), sum((input + output) * (1 - reported)),
           sum(cost * (1 - reported))
    FROM usage_recorded GROUP BY key_id, 1, agent_id, person, tenant, model
)
SELECT max(turn) FROM step
