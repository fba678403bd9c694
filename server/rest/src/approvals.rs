use axum::Json;
use axum::extract::State;
use capstan_admin::Admin;
use capstan_contract::{
    AnswerNote, AnswerResult, ApprovalQuery, HeldCall, HeldCallDetail, Page, SeveralCalls,
};
use utoipa_axum::routes;

use crate::Routes;
use crate::extract::{Acting, Body, Id, Query};
use crate::failure::Reply;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(approvals))
        .routes(routes!(approval))
        .routes(routes!(approve))
        .routes(routes!(deny))
        .routes(routes!(approve_several))
        .routes(routes!(deny_several))
}

/// The held calls that you may see: pending ones oldest first, any others newest first.
#[utoipa::path(get, path = "/api/approvals", params(ApprovalQuery), responses((status = 200, body = Page<HeldCall>)))]
async fn approvals(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Query(query): Query<ApprovalQuery>,
) -> Reply<Page<HeldCall>> {
    Ok(Json(admin.approvals(&actor, &query).await?))
}

/// One held call, with the calls before it in its conversation.
#[utoipa::path(get, path = "/api/approvals/{id}", params(("id" = String, Path)), responses((status = 200, body = HeldCallDetail)))]
async fn approval(State(admin): State<Admin>, Acting(actor): Acting, Id(id): Id) -> Reply<HeldCallDetail> {
    Ok(Json(admin.approval(&actor, &id).await?))
}

/// Let a held call run, once. 409 if it is already decided, or a stopping limit is used up.
#[utoipa::path(post, path = "/api/approvals/{id}/approve", params(("id" = String, Path)), request_body = Option<AnswerNote>,
    responses((status = 200, body = HeldCall)))]
async fn approve(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Id(id): Id,
    Body(body): Body,
) -> Reply<HeldCall> {
    Ok(Json(admin.approve(&actor, &id, &body).await?))
}

/// Refuse a held call. The note reaches the agent. 409 if it is already decided.
#[utoipa::path(post, path = "/api/approvals/{id}/deny", params(("id" = String, Path)), request_body = Option<AnswerNote>,
    responses((status = 200, body = HeldCall)))]
async fn deny(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Id(id): Id,
    Body(body): Body,
) -> Reply<HeldCall> {
    Ok(Json(admin.deny(&actor, &id, &body).await?))
}

/// Approve several calls. Each gets its own result, in the order sent.
#[utoipa::path(post, path = "/api/approvals/approve", request_body = SeveralCalls, responses((status = 200, body = Vec<AnswerResult>)))]
async fn approve_several(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Body(body): Body,
) -> Reply<Vec<AnswerResult>> {
    Ok(Json(admin.answer_several(&actor, &body, true).await?))
}

/// Deny several calls. Each gets its own result, in the order sent.
#[utoipa::path(post, path = "/api/approvals/deny", request_body = SeveralCalls, responses((status = 200, body = Vec<AnswerResult>)))]
async fn deny_several(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Body(body): Body,
) -> Reply<Vec<AnswerResult>> {
    Ok(Json(admin.answer_several(&actor, &body, false).await?))
}
