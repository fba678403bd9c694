use std::ops::RangeInclusive;

use capstan_contract::{
    APPROVAL_TTL_SECONDS, DEFAULT_MAX_OUTPUT_TOKENS, GATEWAY_WAIT_SECONDS, OrgSettings,
    UPSTREAM_TIMEOUT_SECONDS,
};
use capstan_engine::PolicyChange;
use capstan_rules::input::{self, Fields};
use serde_json::Value;
use sqlx::PgConnection;

use crate::audit::{Action, Entry};
use crate::{Actor, Admin, Result};

impl Admin {
    /// Everybody may read these.
    pub async fn settings(&self, _: &Actor) -> Result<OrgSettings> {
        load(&mut *self.pool().acquire().await?).await
    }

    pub async fn save_settings(&self, actor: &Actor, body: &Value) -> Result<OrgSettings> {
        actor.require_admin("change settings")?;
        let [ttl, wait, output, timeout] = input::read(body, |fields| {
            Some([
                within(fields, "approval_ttl_seconds", APPROVAL_TTL_SECONDS, "seconds (7 days)"),
                within(fields, "gateway_wait_seconds", GATEWAY_WAIT_SECONDS, "seconds"),
                within(fields, "default_max_output_tokens", DEFAULT_MAX_OUTPUT_TOKENS, "tokens"),
                within(fields, "upstream_timeout_seconds", UPSTREAM_TIMEOUT_SECONDS, "seconds (1 hour)"),
            ])
        })?;
        let mut change = PolicyChange::begin(self.pool()).await?;
        let tx = change.connection();
        let before = load(tx).await?;
        sqlx::query!(
            "UPDATE organization SET approval_ttl_seconds = coalesce($1::bigint, approval_ttl_seconds),
                 gateway_wait_seconds = coalesce($2::bigint, gateway_wait_seconds),
                 default_max_output_tokens = coalesce($3::bigint, default_max_output_tokens),
                 upstream_timeout_seconds = coalesce($4::bigint, upstream_timeout_seconds)",
            ttl,
            wait,
            output,
            timeout,
        )
        .execute(&mut *tx)
        .await?;
        let after = load(tx).await?;
        if after != before {
            self.record(
                tx,
                actor.email(),
                Entry::new(Action::OrgSettingsSaved, "org").before(before).after(&after),
            )
            .await?;
            self.commit_for_gateway(change).await?;
        }
        Ok(after)
    }
}

fn within(fields: &mut Fields, name: &'static str, range: RangeInclusive<u32>, unit: &str) -> Option<i64> {
    let number = fields.optional::<i64>(name)?;
    if !u32::try_from(number).is_ok_and(|number| range.contains(&number)) {
        fields.reject(name, "INVALID", format!("Choose from {} to {} {unit}.", range.start(), range.end()));
    }
    Some(number)
}

pub(crate) async fn load(db: &mut PgConnection) -> Result<OrgSettings> {
    let row = sqlx::query!(
        "SELECT approval_ttl_seconds, gateway_wait_seconds, default_max_output_tokens, upstream_timeout_seconds
         FROM organization"
    )
    .fetch_one(db)
    .await?;
    Ok(OrgSettings {
        approval_ttl_seconds: row.approval_ttl_seconds.unsigned_abs(),
        gateway_wait_seconds: row.gateway_wait_seconds.unsigned_abs(),
        default_max_output_tokens: row.default_max_output_tokens.unsigned_abs(),
        upstream_timeout_seconds: row.upstream_timeout_seconds.unsigned_abs(),
    })
}

pub(crate) async fn is_demo(db: &mut PgConnection) -> Result<bool> {
    Ok(sqlx::query_scalar!("SELECT is_demo FROM organization").fetch_one(db).await?)
}
