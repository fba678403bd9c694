use axum::Json;
use axum::extract::State;
use capstan_admin::Admin;
use capstan_contract::{Agent, AgentActivity, AgentQuery, AgentSettings, AgentSummary, NewAgent, Page};
use utoipa_axum::routes;

use crate::Routes;
use crate::extract::{Acting, Body, Id, Query};
use crate::failure::{Created, Reply, created};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(agents, create_agent))
        .routes(routes!(agent, update_agent))
        .routes(routes!(agent_activity))
        .routes(routes!(pause))
        .routes(routes!(resume))
}

/// The agents that you may see, each with its fullest limit and its last 24 hours.
#[utoipa::path(get, path = "/api/agents", params(AgentQuery), responses((status = 200, body = Page<AgentSummary>)))]
async fn agents(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Query(query): Query<AgentQuery>,
) -> Reply<Page<AgentSummary>> {
    Ok(Json(admin.agents(&actor, &query).await?))
}

/// Create an agent.
#[utoipa::path(post, path = "/api/agents", request_body = NewAgent, responses((status = 201, body = Agent)))]
async fn create_agent(State(admin): State<Admin>, Acting(actor): Acting, Body(body): Body) -> Created<Agent> {
    created(admin.create_agent(&actor, &body).await?)
}

/// One agent.
#[utoipa::path(get, path = "/api/agents/{id}", params(("id" = String, Path)), responses((status = 200, body = Agent)))]
async fn agent(State(admin): State<Admin>, Acting(actor): Acting, Id(id): Id) -> Reply<Agent> {
    Ok(Json(admin.agent(&actor, &id).await?))
}

/// Change an agent's name, owners or tenants, or whether its keys must name a person.
#[utoipa::path(put, path = "/api/agents/{id}", params(("id" = String, Path)), request_body = AgentSettings,
    responses((status = 200, body = Agent)))]
async fn update_agent(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Id(id): Id,
    Body(body): Body,
) -> Reply<Agent> {
    Ok(Json(admin.update_agent(&actor, &id, &body).await?))
}

/// An agent's traffic and tools in the last 24 hours.
#[utoipa::path(get, path = "/api/agents/{id}/activity", params(("id" = String, Path)),
    responses((status = 200, body = AgentActivity)))]
async fn agent_activity(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Id(id): Id,
) -> Reply<AgentActivity> {
    Ok(Json(admin.agent_activity(&actor, &id).await?))
}

/// Refuse all of an agent's requests until it is resumed.
#[utoipa::path(post, path = "/api/agents/{id}/pause", params(("id" = String, Path)), responses((status = 200, body = Agent)))]
async fn pause(State(admin): State<Admin>, Acting(actor): Acting, Id(id): Id) -> Reply<Agent> {
    Ok(Json(admin.pause(&actor, &id).await?))
}

/// Lift a pause. An admin's pause is lifted only by an admin.
#[utoipa::path(post, path = "/api/agents/{id}/resume", params(("id" = String, Path)), responses((status = 200, body = Agent)))]
async fn resume(State(admin): State<Admin>, Acting(actor): Acting, Id(id): Id) -> Reply<Agent> {
    Ok(Json(admin.resume(&actor, &id).await?))
}
