use capstan_contract::{AnswerResult, ApprovalQuery, Exception, HeldCall, HeldCallDetail, Page, Waiting};
use leptos::{prelude::*, server_fn::codec::Json};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Reply;
#[cfg(feature = "ssr")]
use super::acting::signed_in;

#[derive(Clone, Serialize, Deserialize)]
pub struct Inbox {
    pub calls: Page<HeldCall>,
    pub open: Option<HeldCallDetail>,
    pub requests: Vec<Exception>,
}

/// With no call named to `open`, it opens the first of the list.
#[server(prefix = "/_console", endpoint = "read_inbox", input = Json)]
pub async fn read_inbox(query: ApprovalQuery, open: Option<String>) -> Reply<Inbox> {
    signed_in(|admin, actor| async move {
        let calls = admin.approvals(&actor, &query).await?;
        let open = match open.or_else(|| calls.items.first().map(|call| call.approval.id.to_string())) {
            Some(id) => Some(admin.approval(&actor, &id).await?),
            None => None,
        };
        Ok(Inbox { calls, open, requests: admin.exception_requests(&actor).await? })
    })
    .await
}

#[server(prefix = "/_console", endpoint = "approve_call", input = Json)]
pub async fn approve_call(id: String, body: Value) -> Reply<HeldCall> {
    signed_in(|admin, actor| async move { admin.approve(&actor, &id, &body).await }).await
}

#[server(prefix = "/_console", endpoint = "deny_call", input = Json)]
pub async fn deny_call(id: String, body: Value) -> Reply<HeldCall> {
    signed_in(|admin, actor| async move { admin.deny(&actor, &id, &body).await }).await
}

#[server(prefix = "/_console", endpoint = "answer_calls", input = Json)]
pub async fn answer_calls(body: Value, approve: bool) -> Reply<Vec<AnswerResult>> {
    signed_in(|admin, actor| async move { admin.answer_several(&actor, &body, approve).await }).await
}

#[server(prefix = "/_console", endpoint = "read_waiting", input = Json)]
pub async fn read_waiting() -> Reply<Waiting> {
    signed_in(|admin, actor| async move { admin.newest_waiting(&actor).await }).await
}
