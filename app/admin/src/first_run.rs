use capstan_contract::FirstRun;

use crate::{Actor, Admin, Result};

impl Admin {
    /// `None` once every step is done, and for anybody but an admin, who alone can take them all.
    pub async fn checklist(&self, actor: &Actor) -> Result<Option<FirstRun>> {
        if !actor.is_admin() {
            return Ok(None);
        }
        let progress = sqlx::query_as!(
            FirstRun,
            r#"SELECT (SELECT id FROM agents ORDER BY created_at, id LIMIT 1) AS agent,
                      EXISTS (SELECT FROM runtime_keys) AS "has_key!",
                      EXISTS (SELECT FROM runtime_keys WHERE last_used_at IS NOT NULL)
                          OR EXISTS (SELECT FROM calls) AS "has_call!",
                      -- The entry may have been deleted since.
                      EXISTS (SELECT FROM agents, retention WHERE created_at < $1::timestamptz - audit_days * interval '1 day')
                          OR EXISTS (SELECT FROM audit
                              WHERE action IN ('org.limits_saved', 'agent.limits_saved', 'org.quotas_saved')
                                AND before - 'timezone' - 'dollars_per_1k_tokens'
                                    <> after - 'timezone' - 'dollars_per_1k_tokens') AS "has_limit!""#,
            self.now(),
        );
        let progress = progress.fetch_one(self.pool()).await?;
        Ok(Some(progress).filter(|steps| !(steps.has_key && steps.has_call && steps.has_limit)))
    }
}
