use leptos::{prelude::*, server_fn::codec::Json};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Reply;
#[cfg(feature = "ssr")]
use super::acting::signed_in;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Step {
    Give,
    Ask,
    Grant,
    Decline,
    Withdraw,
    End,
}

/// `id` is the agent's for a new exception or request, and otherwise the exception's.
#[server(prefix = "/_console", endpoint = "change_exception", input = Json)]
pub async fn change_exception(step: Step, id: String, body: Value) -> Reply<()> {
    signed_in(|admin, actor| async move {
        let changed = match step {
            Step::Give => admin.give_exception(&actor, &id, &body).await,
            Step::Ask => admin.request_exception(&actor, &id, &body).await,
            Step::Grant => admin.grant_exception(&actor, &id, &body).await,
            Step::Decline => admin.decline_exception(&actor, &id, &body).await,
            Step::Withdraw => admin.withdraw_exception(&actor, &id, &body).await,
            Step::End => admin.end_exception(&actor, &id, &body).await,
        };
        changed.map(drop)
    })
    .await
}
