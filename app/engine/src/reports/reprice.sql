-- Enters the difference between what a model's usage was recorded at and what it costs now.
WITH repricing AS (
    DELETE FROM repricings WHERE version = $1 RETURNING *
), differences AS (
    SELECT min(at) AS at, era, key_id, estimated, agent_id, person, tenant, usage.model,
           ceil(sum(usage.input::numeric * price.input + usage.output::numeric * price.output
                    + usage.cache_read::numeric * price.cache_read
                    + usage.cache_write::numeric * price.cache_write) * 0.000001) - sum(cost) AS cost
    FROM repricing price
    JOIN usage_records usage ON usage.model = price.model AND at >= since AND era < version
    GROUP BY date_bin('15 minutes', at, since), era, key_id, estimated, agent_id, person, tenant, usage.model
), corrections AS (
    INSERT INTO usage_records (at, era, key_id, estimated, agent_id, person, tenant, model, cost,
                               input, output, cache_read, cache_write, queries)
    SELECT at, era, key_id, estimated, agent_id, person, tenant, model, greatest(least(cost, 9e18), -9e18), 0, 0, 0, 0, 0
    FROM differences WHERE cost <> 0
    RETURNING *, (NOT estimated)::integer AS reported
)
INSERT INTO traffic_journal
SELECT at, agent_id, key_id, coalesce(person, ''), coalesce(tenant, ''), model, '', 0, 0, 0, 0, 0, 0, 0,
       cost * reported, 0, cost * (1 - reported)
FROM corrections
