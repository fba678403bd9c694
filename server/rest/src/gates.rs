use axum::Json;
use axum::extract::State;
use capstan_admin::{Admin, problem_of};
use capstan_contract::{GateActivity, GateChain, GateInput, GateTrial, Page, Problem};
use capstan_rules::decide::gate::UnknownGate;
use capstan_rules::input::{self, Fields, Input};
use capstan_rules::{Caller, GateReading, GateReply, LimitId, MAX_LIMITS_PER_LIST};
use serde_json::Value;
use utoipa_axum::routes;

use crate::Routes;
use crate::calling::Calling;
use crate::extract::{Acting, Body, Id};
use crate::failure::Reply;

pub fn routes_for_agents() -> Routes {
    Routes::new().routes(routes!(run_gate)).routes(routes!(run_chain))
}

pub fn routes_for_people() -> Routes {
    Routes::new().routes(routes!(gate_activity)).routes(routes!(try_gate))
}

/// Pass a value through one of this agent's gates. A deny is a 200 too: read `port`.
#[utoipa::path(post, path = "/v1/gates/{id}", security(("runtime_key" = [])), params(("id" = String, Path)),
    request_body = GateInput, responses((status = 200, body = GateReply)))]
async fn run_gate(
    State(admin): State<Admin>,
    Calling(caller): Calling,
    Id(id): Id,
    Body(body): Body,
) -> Reply<GateReply> {
    let id = LimitId::parse(&id).map_err(|_| Problem::not_found("gate"))?;
    let value = body.read(|body| input::read(body, passing_value)).await?.map_err(Problem::from)?;
    run(&admin, &caller, (id, Vec::new()), value).await
}

/// Pass a value through several gates in order. The first to deny ends the chain.
#[utoipa::path(post, path = "/v1/gates", security(("runtime_key" = [])), request_body = GateChain,
    responses((status = 200, body = GateReply)))]
async fn run_chain(
    State(admin): State<Admin>,
    Calling(caller): Calling,
    Body(body): Body,
) -> Reply<GateReply> {
    let (ids, value) = body.read(|body| input::read(body, chain)).await?.map_err(Problem::from)?;
    run(&admin, &caller, ids, value).await
}

fn chain(fields: &mut Fields) -> Option<((LimitId, Vec<LimitId>), Value)> {
    let ids = fields.required_with("gates", |value, at| {
        let ids = at.list(value, MAX_LIMITS_PER_LIST, LimitId::read)?;
        let (first, rest) = at.check(ids.split_first().ok_or("Name at least one gate."))?;
        Some((first.clone(), rest.to_vec()))
    });
    ids.zip(passing_value(fields))
}

/// Null is a value like any other.
fn passing_value(fields: &mut Fields) -> Option<Value> {
    let value = fields.raw("in").cloned();
    if value.is_none() {
        fields.reject("in", "REQUIRED", "Give the value that passes through the gate.");
    }
    value
}

async fn run(
    admin: &Admin,
    caller: &Caller,
    (first, rest): (LimitId, Vec<LimitId>),
    value: Value,
) -> Reply<GateReply> {
    let outcome = admin.engine().run_gates(caller, first, rest, value).await.map_err(problem_of)?;
    Ok(Json(outcome.map_err(|UnknownGate(id)| {
        Problem::new(404, "NOT_FOUND", format!("This agent has no gate “{id}”."))
    })?))
}

/// Each of an agent's gates, with its busiest keys.
#[utoipa::path(get, path = "/api/agents/{id}/gates", params(("id" = String, Path)),
    responses((status = 200, body = Page<GateActivity>)))]
async fn gate_activity(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Id(id): Id,
) -> Reply<Page<GateActivity>> {
    Ok(Json(Page { items: admin.gate_activity(&actor, &id).await?, next: None }))
}

/// What a gate would say to a sample input now. Nothing is counted.
#[utoipa::path(post, path = "/api/agents/{id}/gates/try", params(("id" = String, Path)), request_body = GateTrial,
    responses((status = 200, body = GateReading)))]
async fn try_gate(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Id(id): Id,
    Body(body): Body,
) -> Reply<GateReading> {
    Ok(Json(admin.try_gate(&actor, &id, &body).await?))
}
