//! A transaction for each decision: three counters and a record, in prepared statements.
use crate::{RATE, Result};
use deadpool_postgres::{Manager, Pool, tokio_postgres::NoTls};

const CONNECTIONS: usize = 16;
const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS counters (
        name text COLLATE \"C\", slot bigint, used bigint NOT NULL, PRIMARY KEY (name, slot)) WITH (fillfactor = 50);
    CREATE TABLE IF NOT EXISTS calls (
        id bigserial PRIMARY KEY, at timestamptz NOT NULL DEFAULT now(), agent text, key text, tool text)";
const TAKE: &str = "
    WITH limits (name, seconds, size) AS (
        VALUES ('cap ' || $1, 86400, $4::bigint), ('agent ' || $1, 60, $5::bigint), ('key ' || $2, 60, $5)),
    taken AS (
        INSERT INTO counters SELECT name, date_part('epoch', now())::bigint / seconds, 1 FROM limits
        ON CONFLICT (name, slot) DO UPDATE SET used = counters.used + 1 RETURNING name, used),
    recorded AS (INSERT INTO calls (agent, key, tool) VALUES ($1, $2, $3))
    SELECT bool_and(used <= size) FROM taken JOIN limits USING (name)";

pub struct Limiter {
    pool: Pool,
    cap: i64,
}

impl Limiter {
    pub async fn new(url: &str, cap: u32) -> Result<Self> {
        let pool = Pool::builder(Manager::new(url.parse()?, NoTls)).max_size(CONNECTIONS).build()?;
        pool.get().await?.batch_execute(TABLES).await?;
        Ok(Self { pool, cap: cap.into() })
    }

    pub async fn allows(&self, agent: &str, key: &str, tool: &str) -> Result<bool> {
        let mut client = self.pool.get().await?;
        let take = client.prepare_cached(TAKE).await?;
        let transaction = client.transaction().await?;
        let row = transaction.query_one(&take, &[&agent, &key, &tool, &self.cap, &i64::from(RATE)]).await?;
        let fits = row.try_get(0)?;
        if fits {
            transaction.commit().await?;
        } else {
            transaction.rollback().await?;
        }
        Ok(fits)
    }
}
