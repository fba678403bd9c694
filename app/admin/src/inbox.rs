//! Working through held calls: hearing of new ones, and answering several at once.

use capstan_contract::{AnswerResult, Waiting, WaitingCall};
use capstan_rules::Note;
use capstan_rules::input::{self, Input};
use serde_json::{Value, json};

use crate::failure::engine_failed;
use crate::{Actor, Admin, Result};

const MAX_AT_ONCE: usize = 100;

impl Admin {
    /// Each call is answered and audited by itself, in the order given, so one refusal stops no other.
    pub async fn answer_several(
        &self,
        actor: &Actor,
        body: &Value,
        approve: bool,
    ) -> Result<Vec<AnswerResult>> {
        self.decider(actor).await?;
        let (ids, note) = input::read(body, |fields| {
            let ids = fields.required_with("ids", |value, at| at.list(value, MAX_AT_ONCE, String::read));
            let note = fields.optional::<Note>("note");
            Some((ids?, note))
        })?;
        let (body, mut results) = (json!({ "note": note }), Vec::new());
        for id in ids {
            let problem = self.answer(actor, &id, &body, approve).await.err();
            results.push(AnswerResult { id, problem });
        }
        Ok(results)
    }

    pub async fn newest_waiting(&self, actor: &Actor) -> Result<Waiting> {
        let Some(decider) = actor.decider(&self.policy().await?.org) else {
            return Ok(Waiting { count: 0, newest: None });
        };
        let mut pending = self.engine().pending_approvals().await.map_err(engine_failed)?;
        pending.retain(|approval| decider.may_see(approval));
        let newest =
            pending.iter().rfind(|approval| decider.may_decide(approval)).map(|approval| WaitingCall {
                id: approval.id,
                agent: approval.agent.to_string(),
                tool: approval.tool.to_string(),
            });
        Ok(Waiting { count: pending.len() as u64 + self.exceptions_waiting_for(actor).await?, newest })
    }
}
