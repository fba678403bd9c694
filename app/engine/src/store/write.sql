-- Every part waits on the first, and does nothing unless it found the turn unchanged.
WITH advanced AS (
    UPDATE ledger SET turn = turn + 1 WHERE turn = $1 RETURNING turn
), changes_kept AS (
    INSERT INTO backlog SELECT turn, $3 FROM advanced WHERE $3::bytea IS NOT NULL
), approvals_written AS (
    INSERT INTO approvals
    SELECT * FROM jsonb_populate_recordset(NULL::approvals, $4)
    WHERE EXISTS (SELECT FROM advanced)
    ON CONFLICT (id) DO UPDATE SET
        state = excluded.state, status = excluded.status, approvers = excluded.approvers,
        expires_at = excluded.expires_at
), keys_stamped AS (
    UPDATE runtime_keys SET last_used_at = $2 WHERE id = ANY($5) AND EXISTS (SELECT FROM advanced)
), tenants_stamped AS (
    INSERT INTO tenants (id, last_seen_at)
    SELECT id, $2 FROM unnest($6::text[]) AS id
    WHERE EXISTS (SELECT FROM advanced)
    ON CONFLICT (id) DO UPDATE SET last_seen_at = excluded.last_seen_at
), new_calls AS (
    -- In the shape of the table `calls`.
    SELECT unnest($7::timestamptz[]) AS at, unnest($8::uuid[]) AS id, unnest($9::uuid[]) AS key_id, unnest($10::uuid[]),
           unnest($11::bigint[]), unnest($12::bigint[]), unnest($13::integer[]) AS repeats, unnest($14::boolean[]),
           unnest($15::text[]) AS agent_id, unnest($16::text[]) AS person, unnest($17::text[]) AS tenant,
           unnest($18::text[]), unnest($19::text[]) AS kind, unnest($20::text[]), unnest($21::text[]),
           unnest($22::text[]) AS outcome, unnest($23::text[]), unnest($24::text[]), unnest($25::text[]) AS canonical,
           unnest($26::text[]), unnest($27::text[]), unnest($28::text[]), unnest($29::bigint[]), unnest($30::bigint[]),
           unnest($31::boolean[]), unnest($32::jsonb[])
    WHERE EXISTS (SELECT FROM advanced)
), allows_recorded AS (
    INSERT INTO calls SELECT * FROM new_calls WHERE outcome = 'allow'
), allows_journalled AS (
    INSERT INTO batch_journal SELECT $2, $1 FROM new_calls WHERE outcome = 'allow' LIMIT 1
), refusals_recorded AS (
    INSERT INTO calls SELECT * FROM new_calls WHERE outcome <> 'allow'
    ON CONFLICT (at, id) DO UPDATE SET repeats = calls.repeats + excluded.repeats
), usage_recorded AS (
    INSERT INTO usage_records (at, era, key_id, input, output, cache_read, cache_write, queries, cost, estimated,
                               agent_id, person, tenant, model, seq, request, settled_at)
    SELECT * FROM unnest($33::timestamptz[], $34::bigint[], $35::uuid[], $36::bigint[], $37::bigint[], $38::bigint[],
                         $39::bigint[], $40::bigint[], $41::bigint[], $42::boolean[], $43::text[], $44::text[],
                         $45::text[], $46::text[], $47::bigint[], $48::uuid[], $49::timestamptz[])
    WHERE EXISTS (SELECT FROM advanced)
    RETURNING *, (NOT estimated)::integer AS reported
), journalled AS (
    -- In the shape of the view `traffic`.
    INSERT INTO traffic_journal
    SELECT at, agent_id, key_id, coalesce(person, ''), coalesce(tenant, ''),
           CASE kind WHEN 'model' THEN canonical ELSE '' END, CASE kind WHEN 'tool' THEN canonical ELSE '' END,
           0, repeats * (outcome = 'block')::integer, repeats * (outcome = 'ask')::integer, 0, 0, 0, 0, 0, 0, 0
    FROM new_calls WHERE outcome <> 'allow'
    UNION ALL
    SELECT at, agent_id, key_id, coalesce(person, ''), coalesce(tenant, ''), model, '', 0, 0, 0,
           input * reported, output * reported, cache_read * reported, cache_write * reported, cost * reported,
           (input + output) * (1 - reported), cost * (1 - reported)
    FROM usage_recorded
)
SELECT turn FROM advanced
