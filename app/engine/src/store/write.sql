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
), calls_recorded AS (
    INSERT INTO calls (at, id, repeats, used, size, key_id, approval_id, replayed, agent_id, person, tenant,
                       session_id, kind, name, stage, outcome, code, limit_id)
    SELECT * FROM unnest($13::timestamptz[], $14::uuid[], $15::integer[], $16::bigint[], $17::bigint[], $18::uuid[],
                         $19::uuid[], $20::boolean[], $21::text[], $22::text[], $23::text[], $24::text[], $25::text[],
                         $26::text[], $27::text[], $28::text[], $29::text[], $30::text[])
    WHERE EXISTS (SELECT FROM advanced)
    ON CONFLICT (at, id) DO UPDATE SET repeats = calls.repeats + excluded.repeats
)
SELECT turn FROM advanced
