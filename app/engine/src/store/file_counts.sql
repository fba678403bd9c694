-- Every part waits on the first, and does nothing unless it found that nobody had filed meanwhile.
WITH advanced AS (
    UPDATE filing SET filed = $2 WHERE filed = $1 RETURNING filed
), cleared AS (
    DELETE FROM backlog WHERE turn > $1 AND turn <= $2 AND EXISTS (SELECT FROM advanced)
), cells_written AS (
    INSERT INTO cells (series, subject, contents, keep_until)
    SELECT * FROM unnest($3::text[], $4::text[], $5::text[], $6::timestamptz[])
    WHERE EXISTS (SELECT FROM advanced)
    ON CONFLICT (series, subject) DO UPDATE SET contents = excluded.contents, keep_until = excluded.keep_until
), tallies_added AS (
    INSERT INTO tallies (scope, slot, item, amount)
    SELECT * FROM unnest($7::text[], $8::timestamptz[], $9::text[], $10::bigint[])
    WHERE EXISTS (SELECT FROM advanced)
    ON CONFLICT (scope, slot, item) DO UPDATE SET amount = least(tallies.amount::numeric + excluded.amount, 9e18)
), usage_added AS (
    INSERT INTO usage_tallies AS sums (account, slot, model, era, input, output, cache_read, cache_write, queries, cost)
    SELECT * FROM unnest($11::text[], $12::timestamptz[], $13::text[], $14::bigint[], $15::bigint[], $16::bigint[],
                         $17::bigint[], $18::bigint[], $19::bigint[], $20::bigint[])
    WHERE EXISTS (SELECT FROM advanced)
    ON CONFLICT (account, slot, model, era) DO UPDATE SET
        input = sums.input + excluded.input, output = sums.output + excluded.output,
        cache_read = sums.cache_read + excluded.cache_read, cache_write = sums.cache_write + excluded.cache_write,
        queries = sums.queries + excluded.queries, cost = sums.cost + excluded.cost
)
SELECT filed FROM advanced
