//! A database as it stood at migration 11, with the rows that the program of that time wrote.

use std::collections::BTreeMap;

use capstan_engine::MIGRATOR;
use serde_json::Value;
use sqlx::{AssertSqlSafe, PgPool};

const LAST_MIGRATION: i64 = 11;
const ROWS: &str = include_str!("released.sql");

/// By table.
pub type Rows = BTreeMap<String, Vec<Value>>;

pub async fn install(pool: &PgPool) -> Rows {
    MIGRATOR.run_to(LAST_MIGRATION, pool).await.unwrap();
    sqlx::raw_sql(ROWS).execute(pool).await.unwrap();
    rows(pool).await
}

/// A note at the top of the rows, such as the token that was made then.
pub fn note(name: &str) -> &'static str {
    ROWS.lines().find_map(|line| line.strip_prefix(&format!("-- {name}: "))).unwrap()
}

pub async fn rows(pool: &PgPool) -> Rows {
    let tables = "SELECT relname::text FROM pg_class
                  WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p') AND NOT relispartition";
    let mut rows = Rows::new();
    for table in sqlx::query_scalar::<_, String>(tables).fetch_all(pool).await.unwrap() {
        let all = AssertSqlSafe(format!("SELECT to_jsonb(it) FROM {table} it ORDER BY 1"));
        rows.insert(table, sqlx::query_scalar(all).fetch_all(pool).await.unwrap());
    }
    rows
}

/// Every migration has run, and every row still has each of its values. A migration that means to move
/// data has to say so here.
pub async fn assert_whole(pool: &PgPool, before: &Rows) {
    let after = rows(pool).await;
    assert_eq!(after["_sqlx_migrations"].len(), MIGRATOR.iter().count());
    for (table, rows) in before {
        for row in rows {
            let holds_it = |kept: &Value| {
                row.as_object().unwrap().iter().all(|(name, was)| match (table.as_str(), name.as_str()) {
                    ("cells", "value") => kept["contents"] == *was,
                    _ => kept[name] == *was,
                })
            };
            assert!(after[table].iter().any(holds_it), "{table} lost {row}");
        }
    }
}

pub async fn migrate_from_the_future(pool: &PgPool) {
    let migration = "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
                     VALUES (9999, '', true, '', 0)";
    sqlx::query(migration).execute(pool).await.unwrap();
}
