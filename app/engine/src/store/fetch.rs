//! Fetches what the rules asked for, one statement for each kind.

use capstan_rules::ledger::{Facts, Key, Needs};
use capstan_rules::tally::TallyQuery;
use capstan_rules::{Time, Usage};
use sqlx::PgConnection;
use uuid::Uuid;

use super::backlog;
use crate::Result;
use crate::error::unreadable;

pub async fn fetch(connection: &mut PgConnection, needs: Needs, facts: &mut Facts) -> Result<()> {
    if !needs.cells.is_empty() {
        cells(connection, needs.cells.into_iter().collect(), facts).await?;
    }
    if !needs.approvals.is_empty() {
        approvals(connection, needs.approvals.into_iter().collect(), facts).await?;
    }
    if !(needs.tallies.is_empty() && needs.usage.is_empty()) {
        backlog::file(connection).await?;
    }
    if !needs.tallies.is_empty() {
        tallies(connection, needs.tallies.into_iter().collect(), facts).await?;
    }
    if !needs.usage.is_empty() {
        usage(connection, needs.usage.into_iter().collect(), facts).await?;
    }
    if !needs.successors.is_empty() {
        let keys: Vec<_> = needs.successors.into_iter().collect();
        // The backlog only adds to the end of a series, so it matters only where the table has no successor.
        if !successors(connection, &keys, facts).await? {
            backlog::file(connection).await?;
            successors(connection, &keys, facts).await?;
        }
    }
    Ok(())
}

async fn cells(connection: &mut PgConnection, keys: Vec<Key>, facts: &mut Facts) -> Result<()> {
    let (series, subjects): (Vec<&str>, Vec<&str>) =
        keys.iter().map(|key| (&*key.series, &*key.subject)).unzip();
    let found = sqlx::query!(
        r#"SELECT cells.series, cells.subject, contents
           FROM unnest($1::text[], $2::text[]) AS wanted(series, subject),
                LATERAL (SELECT * FROM cells WHERE series = wanted.series AND subject = wanted.subject LIMIT 1) cells"#,
        &series as _,
        &subjects as _,
    );
    let found = found.fetch_all(connection).await?;
    facts.cells.extend(keys.into_iter().map(|key| (key, None)));
    for row in found {
        let cell = serde_json::from_str(&row.contents).map_err(unreadable)?;
        facts.cells.insert(Key { series: row.series, subject: row.subject }, Some(cell));
    }
    Ok(())
}

async fn approvals(connection: &mut PgConnection, ids: Vec<Uuid>, facts: &mut Facts) -> Result<()> {
    let found = sqlx::query!("SELECT id, state FROM approvals WHERE id = ANY($1)", &ids)
        .fetch_all(connection)
        .await?;
    facts.approvals.extend(ids.into_iter().map(|id| (id, None)));
    for row in found {
        facts.approvals.insert(row.id, Some(serde_json::from_str(&row.state).map_err(unreadable)?));
    }
    Ok(())
}

async fn tallies(connection: &mut PgConnection, queries: Vec<TallyQuery>, facts: &mut Facts) -> Result<()> {
    let (scopes, starts): (Vec<&str>, Vec<Time>) =
        queries.iter().map(|query| (&*query.scope, query.since)).unzip();
    let found = sqlx::query!(
        r#"SELECT wanted.scope AS "scope!", since AS "since!", item, amount AS "amount!"
           FROM unnest($1::text[], $2::timestamptz[]) AS wanted(scope, since),
                LATERAL (SELECT item, least(sum(amount), 9e18)::bigint AS amount FROM tallies
                         WHERE scope = wanted.scope AND slot >= since GROUP BY item) sums"#,
        &scopes as _,
        &starts,
    );
    let found = found.fetch_all(connection).await?;
    facts.tallies.extend(queries.into_iter().map(|query| (query, Vec::new())));
    for row in found {
        let query = TallyQuery { scope: row.scope, since: row.since };
        facts.tallies.entry(query).or_default().push((row.item, row.amount));
    }
    Ok(())
}

async fn usage(connection: &mut PgConnection, queries: Vec<TallyQuery>, facts: &mut Facts) -> Result<()> {
    let (accounts, starts): (Vec<&str>, Vec<Time>) =
        queries.iter().map(|query| (&*query.scope, query.since)).unzip();
    let found = sqlx::query!(
        r#"SELECT wanted.account AS "account!", since AS "since!", model, era, input AS "input!", output AS "output!",
                  cache_read AS "cache_read!", cache_write AS "cache_write!", queries AS "queries!", cost AS "cost!"
           FROM unnest($1::text[], $2::timestamptz[]) AS wanted(account, since),
                LATERAL (SELECT model, era, least(sum(input), 9e18)::bigint AS input,
                                least(sum(output), 9e18)::bigint AS output,
                                least(sum(cache_read), 9e18)::bigint AS cache_read,
                                least(sum(cache_write), 9e18)::bigint AS cache_write,
                                least(sum(queries), 9e18)::bigint AS queries,
                                greatest(least(sum(cost), 9e18), -9e18)::bigint AS cost
                         FROM usage_tallies WHERE account = wanted.account AND slot >= since
                         GROUP BY model, era) sums"#,
        &accounts as _,
        &starts,
    );
    let found = found.fetch_all(connection).await?;
    facts.usage.extend(queries.into_iter().map(|query| (query, Vec::new())));
    for row in found {
        let usage = Usage {
            input: row.input,
            output: row.output,
            cache_read: row.cache_read,
            cache_write: row.cache_write,
            queries: row.queries,
            cost: row.cost,
        };
        let query = TallyQuery { scope: row.account, since: row.since };
        facts.usage.entry(query).or_default().push(((row.model, row.era), usage));
    }
    Ok(())
}

/// Says whether every key has one.
async fn successors(connection: &mut PgConnection, keys: &[Key], facts: &mut Facts) -> Result<bool> {
    let (series, subjects): (Vec<&str>, Vec<&str>) =
        keys.iter().map(|key| (&*key.series, &*key.subject)).unzip();
    let found = sqlx::query_scalar!(
        "SELECT (SELECT contents FROM cells WHERE series = wanted.series AND subject > wanted.subject ORDER BY subject LIMIT 1)
         FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS wanted(series, subject, place) ORDER BY place",
        &series as _,
        &subjects as _,
    );
    let found = found.fetch_all(connection).await?;
    for (key, contents) in keys.iter().zip(&found) {
        let cell = contents.as_deref().map(serde_json::from_str).transpose().map_err(unreadable)?;
        facts.successors.insert(key.clone(), cell);
    }
    Ok(found.iter().all(Option::is_some))
}
