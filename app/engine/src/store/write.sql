-- Every part waits on the first, and does nothing unless it found the turn unchanged.
WITH advanced AS (
    UPDATE ledger SET turn = turn + 1 WHERE turn = $1 RETURNING turn
), cells_written AS (
    INSERT INTO cells (series, subject, value, keep_until)
    SELECT * FROM unnest($3::text[], $4::text[], $5::text[], $6::timestamptz[])
    WHERE EXISTS (SELECT FROM advanced)
    ON CONFLICT (series, subject) DO UPDATE SET value = excluded.value, keep_until = excluded.keep_until
), tallies_added AS (
    INSERT INTO tallies (scope, slot, item, amount)
    SELECT * FROM unnest($7::text[], $8::timestamptz[], $9::text[], $10::bigint[])
    WHERE EXISTS (SELECT FROM advanced)
    ON CONFLICT (scope, slot, item) DO UPDATE SET amount = least(tallies.amount::numeric + excluded.amount, 9e18)
), approvals_written AS (
    INSERT INTO approvals
    SELECT * FROM jsonb_populate_recordset(NULL::approvals, $11)
    WHERE EXISTS (SELECT FROM advanced)
    ON CONFLICT (id) DO UPDATE SET
        state = excluded.state, status = excluded.status, approvers = excluded.approvers,
        expires_at = excluded.expires_at
), keys_stamped AS (
    UPDATE runtime_keys SET last_used_at = $2 WHERE id = ANY($12) AND EXISTS (SELECT FROM advanced)
), new_calls AS (
    SELECT * FROM unnest($13::timestamptz[], $14::uuid[], $15::integer[], $16::bigint[], $17::bigint[], $18::uuid[],
                         $19::uuid[], $20::boolean[], $21::text[], $22::text[], $23::text[], $24::text[], $25::text[],
                         $26::text[], $27::text[], $28::text[], $29::text[], $30::text[], $56::text[], $57::text[],
                         $58::text[], $59::text[],
                         $61::bigint[], $62::bigint[], $63::boolean[])
        AS call(at, id, repeats, used, size, key_id, approval_id, replayed, agent_id, person, tenant, session_id,
                kind, name, stage, outcome, code, limit_id, canonical, limit_kind, limit_source, limit_unit,
                seq, context, in_reply)
    WHERE EXISTS (SELECT FROM advanced)
), calls_recorded AS (
    INSERT INTO calls (at, id, repeats, used, size, key_id, approval_id, replayed, agent_id, person, tenant, session_id,
                       kind, name, stage, outcome, code, limit_id, canonical, limit_kind, limit_source, limit_unit,
                       seq, context, in_reply, observed)
    SELECT *, $60::jsonb -> id::text FROM new_calls
    ON CONFLICT (at, id) DO UPDATE SET repeats = calls.repeats + excluded.repeats
), tenants_stamped AS (
    INSERT INTO tenants (id, last_seen_at)
    SELECT id, $2 FROM unnest($31::text[]) AS id
    WHERE EXISTS (SELECT FROM advanced)
    ON CONFLICT (id) DO UPDATE SET last_seen_at = excluded.last_seen_at
), usage_added AS (
    INSERT INTO usage_tallies AS sums (account, slot, model, era, input, output, cache_read, cache_write, queries, cost)
    SELECT * FROM unnest($32::text[], $33::timestamptz[], $34::text[], $35::bigint[], $36::bigint[], $37::bigint[],
                         $38::bigint[], $39::bigint[], $40::bigint[], $41::bigint[])
    WHERE EXISTS (SELECT FROM advanced)
    ON CONFLICT (account, slot, model, era) DO UPDATE SET
        input = sums.input + excluded.input, output = sums.output + excluded.output,
        cache_read = sums.cache_read + excluded.cache_read, cache_write = sums.cache_write + excluded.cache_write,
        queries = sums.queries + excluded.queries, cost = sums.cost + excluded.cost
), usage_recorded AS (
    INSERT INTO usage_records (at, era, key_id, input, output, cache_read, cache_write, queries, cost, estimated,
                               agent_id, person, tenant, model, seq, request, settled_at)
    SELECT * FROM unnest($42::timestamptz[], $43::bigint[], $44::uuid[], $45::bigint[], $46::bigint[], $47::bigint[],
                         $48::bigint[], $49::bigint[], $50::bigint[], $51::boolean[], $52::text[], $53::text[],
                         $54::text[], $55::text[], $64::bigint[], $65::uuid[], $66::timestamptz[])
    WHERE EXISTS (SELECT FROM advanced)
    RETURNING *, (NOT estimated)::integer AS reported
), journalled AS (
    -- In the shape of the view `traffic`.
    INSERT INTO traffic_journal
    SELECT at, agent_id, key_id, coalesce(person, ''), coalesce(tenant, ''),
           CASE kind WHEN 'model' THEN canonical ELSE '' END, CASE kind WHEN 'tool' THEN canonical ELSE '' END,
           sum(repeats * (outcome = 'allow')::integer), sum(repeats * (outcome = 'block')::integer),
           sum(repeats * (outcome = 'ask')::integer), 0, 0, 0, 0, 0, 0, 0
    FROM new_calls GROUP BY at, agent_id, key_id, person, tenant, kind, canonical
    UNION ALL
    SELECT at, agent_id, key_id, coalesce(person, ''), coalesce(tenant, ''), model, '', 0, 0, 0,
           input * reported, output * reported, cache_read * reported, cache_write * reported, cost * reported,
           (input + output) * (1 - reported), cost * (1 - reported)
    FROM usage_recorded
)
SELECT turn FROM advanced
