//! `/v1`: what agents call. It only translates; the engine decides.

use axum::Json;
use axum::extract::{FromRequestParts, State};
use axum::http::request::Parts;
use capstan_admin::{Admin, problem_of};
use capstan_contract::{ApprovalState, AuthorizeRequest, Problem};
use capstan_engine::Error;
use capstan_rules::{Approval, Caller, Decision, FieldError, Request, SessionId, TenantId};
use serde_json::Value;
use utoipa_axum::routes;

use crate::Routes;
use crate::decision::{DecisionReply, Refusal};
use crate::extract::{Body, Id, bearer};
use crate::failure::{Failure, Reply};

const SESSION_HEADERS: [&str; 2] = ["X-Session-Id", "X-Intertrace-Session-Id"];
const TENANT_HEADERS: [&str; 1] = ["X-Tenant-Id"];

pub fn routes() -> Routes {
    Routes::new().routes(routes!(authorize)).routes(routes!(approval_state))
}

/// An agent, known by its runtime key.
struct Calling(Caller);

impl FromRequestParts<Admin> for Calling {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, admin: &Admin) -> Result<Self, Failure> {
        let caller = match bearer(parts) {
            Some(key) => admin.engine().identify(key).await.map_err(Failure::undecided)?,
            None => None,
        };
        Ok(Self(caller.ok_or_else(|| Failure::undecided(Error::InvalidKey))?))
    }
}

/// What the headers say, for clients that cannot add to the body.
struct Context {
    sessions: Vec<FromHeader<SessionId>>,
    tenants: Vec<FromHeader<TenantId>>,
}

type FromHeader<T> = (&'static str, Result<T, String>);

impl FromRequestParts<Admin> for Context {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &Admin) -> Result<Self, Failure> {
        fn read<T: std::str::FromStr<Err = String>>(
            parts: &Parts,
            names: &[&'static str],
        ) -> Vec<FromHeader<T>> {
            let sent =
                names.iter().flat_map(|name| parts.headers.get_all(*name).iter().map(|value| (*name, value)));
            let text = |bytes| str::from_utf8(bytes).map_err(|_| "Expected UTF-8 text.".to_owned());
            // A template with nothing to fill in leaves a header empty.
            let sent = sent.filter(|(_, value)| !value.is_empty());
            sent.map(|(name, value)| (name, text(value.as_bytes()).and_then(str::parse))).collect()
        }
        Ok(Self { sessions: read(parts, &SESSION_HEADERS), tenants: read(parts, &TENANT_HEADERS) })
    }
}

impl Context {
    fn complete(self, body: &Value) -> Result<Request, Problem> {
        let (mut request, mut errors) = match Request::read(body) {
            Ok(request) => (Some(request), Vec::new()),
            Err(errors) => (None, errors),
        };
        let session =
            agree(request.as_mut().and_then(|request| request.session.take()), self.sessions, &mut errors);
        let tenant =
            agree(request.as_mut().and_then(|request| request.tenant.take()), self.tenants, &mut errors);
        let request = request.filter(|_| errors.is_empty()).ok_or(errors)?;
        Ok(Request { session, tenant, ..request })
    }
}

/// Two different values are refused: to pick either would count the call where its sender does not expect.
fn agree<T: PartialEq>(
    mut agreed: Option<T>,
    headers: Vec<FromHeader<T>>,
    errors: &mut Vec<FieldError>,
) -> Option<T> {
    for (name, value) in headers {
        match value {
            Err(message) => errors.push(FieldError::new(name, "INVALID", message)),
            Ok(value) if agreed.as_ref().is_none_or(|agreed| *agreed == value) => agreed = Some(value),
            Ok(_) => errors.push(FieldError::new(
                name,
                "CONFLICT",
                "The body or another header gives a different value.",
            )),
        }
    }
    agreed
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
        (status = 429, body = Refusal, content_type = "application/problem+json", description = "Over a rate.",
            headers(("Retry-After" = u64))),
    ))]
async fn authorize(
    State(admin): State<Admin>,
    Calling(caller): Calling,
    context: Context,
    Body(body): Body,
) -> Result<DecisionReply, Failure> {
    let request = context.complete(&body)?;
    // The request may wait minutes for a person, and has its own copy of the arguments.
    drop(body);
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
