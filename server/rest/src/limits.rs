use axum::Json;
use axum::extract::{FromRequestParts, State};
use axum::http::HeaderName;
use axum::http::header::{ETAG, IF_MATCH};
use axum::http::request::Parts;
use capstan_admin::Admin;
use capstan_contract::{AgentLimitsView, OrgLimitsView, Problem};
use capstan_rules::{AgentLimits, OrgLimits};
use utoipa_axum::routes;

use crate::Routes;
use crate::extract::{Acting, Body, Id};
use crate::failure::Failure;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(org_limits, save_org_limits))
        .routes(routes!(agent_limits, save_agent_limits))
}

type Versioned<T> = Result<([(HeaderName, String); 1], Json<T>), Failure>;

fn versioned<T>(version: i64, view: T) -> Versioned<T> {
    Ok(([(ETAG, format!("\"{version}\""))], Json(view)))
}

/// The version that the caller last read, if they said.
struct IfMatch(Option<i64>);

impl FromRequestParts<Admin> for IfMatch {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &Admin) -> Result<Self, Failure> {
        let Some(tag) = parts.headers.get(IF_MATCH).filter(|tag| *tag != "*") else { return Ok(Self(None)) };
        // A proxy that compresses replies weakens their tags on the way.
        let version =
            tag.to_str().ok().and_then(|tag| tag.trim_start_matches("W/").trim_matches('"').parse().ok());
        let detail = "If-Match does not hold an ETag of this document. Send the one that GET gave.";
        Ok(Self(Some(version.ok_or_else(|| Problem::new(412, "STALE_VERSION", detail))?)))
    }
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
