//! An exception in force, and a request that waits for the demo's admin.

use anyhow::Result;
use capstan_admin::{Actor, Admin};
use chrono::TimeDelta;
use serde_json::json;

pub async fn add(admin: &Admin) -> Result<()> {
    let (operator, next_week) = (Actor::operator(), admin.engine().now() + TimeDelta::weeks(1));
    let granted = json!({
        "kind": "call_cap", "limit_id": "github", "value": 500, "expires_at": next_week,
        "reason": "Release week: it checks every open pull request.",
    });
    admin.give_exception(&admin.actor_for(&operator, super::ADMIN).await?, "release-bot", &granted).await?;
    let asked = json!({
        "kind": "call_cap", "limit_id": "refunds", "value": 50, "expires_at": next_week,
        "reason": "A product recall has doubled refunds, and customers are waiting.",
    });
    admin
        .request_exception(&admin.actor_for(&operator, "support@example.com").await?, "support", &asked)
        .await?;
    Ok(())
}
