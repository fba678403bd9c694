use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use capstan_admin::Admin;
use capstan_contract::{AgentLimitsView, BudgetReset, OrgLimitsView, ReplayRequest, Replayed};
use capstan_rules::{AgentLimits, OrgLimits};
use utoipa_axum::routes;

use crate::Routes;
use crate::extract::{Acting, Body, Id};
use crate::failure::Failure;
use crate::version::{IfMatch, Versioned, versioned};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(org_limits, save_org_limits))
        .routes(routes!(agent_limits, save_agent_limits))
        .routes(routes!(reset_budget))
        .routes(routes!(replay))
}

/// The limits that hold for every agent.
#[utoipa::path(get, path = "/api/org/limits", responses((status = 200, body = OrgLimitsView, headers(("ETag" = String)))))]
async fn org_limits(State(admin): State<Admin>, Acting(actor): Acting) -> Versioned<OrgLimitsView> {
    let view = admin.org_limits(&actor).await?;
    versioned(view.version, view)
}

/// Change the organization's limits. An absent field stays, null removes it, and a list replaces the list.
#[utoipa::path(put, path = "/api/org/limits", params(("If-Match" = Option<String>, Header)), request_body = OrgLimits,
    responses((status = 200, body = OrgLimitsView, headers(("ETag" = String)))))]
async fn save_org_limits(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    IfMatch(version): IfMatch,
    Body(body): Body,
) -> Versioned<OrgLimitsView> {
    let view = admin.save_org_limits(&actor, &body, version).await?;
    versioned(view.version, view)
}

/// An agent's own limits, and every limit that applies to it with its count.
#[utoipa::path(get, path = "/api/agents/{id}/limits", params(("id" = String, Path)),
    responses((status = 200, body = AgentLimitsView, headers(("ETag" = String)))))]
async fn agent_limits(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Id(id): Id,
) -> Versioned<AgentLimitsView> {
    let view = admin.agent_limits(&actor, &id).await?;
    versioned(view.version, view)
}

/// Change an agent's own limits, which can only be lower than the organization's.
#[utoipa::path(put, path = "/api/agents/{id}/limits", params(("id" = String, Path), ("If-Match" = Option<String>, Header)),
    request_body = AgentLimits, responses((status = 200, body = AgentLimitsView, headers(("ETag" = String)))))]
async fn save_agent_limits(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Id(id): Id,
    IfMatch(version): IfMatch,
    Body(body): Body,
) -> Versioned<AgentLimitsView> {
    let view = admin.save_agent_limits(&actor, &id, &body, version).await?;
    versioned(view.version, view)
}

/// Set one count under a budget back to zero, for the rest of its window.
#[utoipa::path(post, path = "/api/budgets/reset", request_body = BudgetReset, responses((status = 204)))]
async fn reset_budget(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Body(body): Body,
) -> Result<StatusCode, Failure> {
    admin.reset_budget(&actor, &body).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// What a cap, rate or budget would have done to the last 7 days. Nothing is saved or counted.
#[utoipa::path(post, path = "/api/replay", request_body = ReplayRequest, responses((status = 200, body = Replayed)))]
async fn replay(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Body(body): Body,
) -> Result<Json<Replayed>, Failure> {
    Ok(Json(admin.replay(&actor, &body).await?))
}
