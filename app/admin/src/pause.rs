use capstan_contract::{Agent, Pause};
use capstan_engine::PolicyChange;
use serde_json::json;

use crate::actor::require;
use crate::audit::{Action, Entry};
use crate::{Actor, Admin, Result, agent};

impl Admin {
    pub async fn pause(&self, actor: &Actor, id: &str) -> Result<Agent> {
        let pause = Pause { by: actor.person()?.clone(), by_admin: actor.is_admin() };
        self.set_pause(actor, id, Some(pause)).await
    }

    pub async fn resume(&self, actor: &Actor, id: &str) -> Result<Agent> {
        self.set_pause(actor, id, None).await
    }

    async fn set_pause(&self, actor: &Actor, id: &str, pause: Option<Pause>) -> Result<Agent> {
        let id = actor.agent_to_edit(id)?;
        let mut change = PolicyChange::begin(self.pool()).await?;
        let tx = change.connection();
        let before = agent::load(tx, actor, &id).await?;
        let action = match (&before.paused, &pause) {
            (None, None) => return Ok(before),
            // An admin's pause replaces an owner's, but an owner cannot make an admin's their own.
            (Some(old), Some(new)) if old.by_admin || !new.by_admin => return Ok(before),
            (_, Some(_)) => Action::AgentPaused,
            (Some(old), None) => {
                require(before.can_resume, || {
                    format!("{} paused this agent, so only an admin can resume it.", old.by)
                })?;
                Action::AgentResumed
            }
        };
        sqlx::query!(
            "UPDATE agents SET paused_by = $2, paused_by_admin = $3 WHERE id = $1",
            id.as_str(),
            pause.as_ref().map(|pause| pause.by.as_str()),
            pause.as_ref().is_some_and(|pause| pause.by_admin),
        )
        .execute(&mut *tx)
        .await?;
        let entry = Entry::new(action, &id).about(&id);
        let entry = entry.before(json!({ "paused": before.paused })).after(json!({ "paused": pause }));
        self.record(tx, actor.email(), entry).await?;
        let after = agent::load(tx, actor, &id).await?;
        change.commit().await?;
        Ok(after)
    }
}
