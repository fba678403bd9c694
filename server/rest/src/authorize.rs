//! `/v1`: what agents call. It only translates; the engine decides.

use axum::Json;
use axum::extract::State;
use capstan_admin::{Admin, problem_of};
use capstan_contract::{ApprovalState, AuthorizeRequest, Problem};
use capstan_rules::{Approval, Decision, Request};
use utoipa_axum::routes;

use crate::Routes;
use crate::calling::{Calling, Context};
use crate::decision::{DecisionReply, Refusal};
use crate::extract::{Body, Id};
use crate::failure::{Failure, Reply};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(authorize)).routes(routes!(approval_state))
}

/// Ask whether a tool call or a model request may go ahead. Only an allow is 2xx.
#[utoipa::path(post, path = "/v1/authorize", security(("runtime_key" = [])), request_body = AuthorizeRequest,
    params(
        ("X-Session-Id" = Option<String>, Header, description = "In place of `session_id`."),
        ("X-Intertrace-Session-Id" = Option<String>, Header, description = "In place of `session_id`."),
        ("X-Tenant-Id" = Option<String>, Header, description = "In place of `tenant_id`."),
    ),
    responses(
        (status = 200, body = Decision, description = "Allowed.", headers(("RateLimit" = String))),
        (status = 403, body = Refusal, content_type = "application/problem+json", description = "Stopped, or held for a person."),
        (status = 409, body = Refusal, content_type = "application/problem+json", description = "The id belongs to another call."),
        (status = 429, body = Refusal, content_type = "application/problem+json", description = "Over a rate, a budget or a quota.",
            headers(("Retry-After" = u64))),
    ))]
async fn authorize(
    State(admin): State<Admin>,
    Calling(caller): Calling,
    context: Context,
    Body(body): Body,
) -> Result<DecisionReply, Failure> {
    let request = context.complete(body.read(Request::read).await?, |request| {
        (Some(&mut request.session), &mut request.tenant)
    })?;
    let mut decision = admin.engine().authorize(&caller, request).await.map_err(Failure::undecided)?;
    decision.link_to(admin.public_url());
    Ok(DecisionReply { decision, now: admin.engine().now() })
}

/// What has become of one of this agent's held calls. Only repeating the request collects an approval.
#[utoipa::path(get, path = "/v1/approvals/{id}", security(("runtime_key" = [])), params(("id" = String, Path)),
    responses((status = 200, body = ApprovalState)))]
async fn approval_state(
    State(admin): State<Admin>,
    Calling(caller): Calling,
    Id(id): Id,
) -> Reply<ApprovalState> {
    admin.engine().confirm(&caller).await.map_err(problem_of)?;
    let unknown = || Problem::not_found("held call");
    let call = admin.engine().approval(id.parse().map_err(|_| unknown())?).await.map_err(problem_of)?;
    let is_theirs = |held: &Approval| {
        held.agent == caller.agent && (caller.tenant.is_none() || held.tenant == caller.tenant)
    };
    let Approval { id, status, expires_at, note, .. } =
        call.map(|call| call.approval).filter(is_theirs).ok_or_else(unknown)?;
    Ok(Json(ApprovalState { id, status, expires_at, note }))
}
