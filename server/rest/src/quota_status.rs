//! `/v1/status/quotas`, which takes a person's token as well as a runtime key.

use std::time::Duration;

use axum::Json;
use axum::extract::{FromRequestParts, State};
use axum::http::request::Parts;
use capstan_admin::{Actor, Admin, problem_of};
use capstan_contract::{Problem, QuotaResetQuery, QuotaStatus, QuotaStatusQuery};
use capstan_rules::{Caller, FieldError, TenantId};
use tokio::time::timeout;
use utoipa_axum::routes;

use crate::Routes;
use crate::calling::Context;
use crate::extract::{Id, Query, bearer};
use crate::failure::Reply;

/// Leaves time to answer within two seconds when the database has stopped replying.
const PATIENCE: Duration = Duration::from_millis(1700);

pub fn routes() -> Routes {
    Routes::new().routes(routes!(quota_status)).routes(routes!(reset_tenant))
}

enum Asker {
    Agent(Caller),
    Person(Actor),
}

/// Not an extractor, so that one deadline covers both this and the answer.
async fn asker(admin: &Admin, parts: &Parts) -> Result<Asker, Problem> {
    let unknown =
        || Problem::unauthenticated("Send a runtime key or a personal token as `Authorization: Bearer`.");
    let secret = bearer(parts).ok_or_else(unknown)?;
    match admin.engine().identify(secret).await.map_err(problem_of)? {
        Some(caller) => Ok(Asker::Agent(caller)),
        None => admin.actor_by_token(secret).await?.map(Asker::Person).ok_or_else(unknown),
    }
}

async fn in_time<T>(answer: impl Future<Output = Reply<T>>) -> Reply<T> {
    timeout(PATIENCE, answer).await.unwrap_or_else(|_| Err(Problem::store_unavailable().into()))
}

/// A tenant's use of each quota. The tenant is the query's, else the header's, else the key's, else `default`.
#[utoipa::path(get, path = "/v1/status/quotas", security(("runtime_key" = []), ("personal_token" = [])),
    params(QuotaStatusQuery, ("X-Tenant-Id" = Option<String>, Header)), responses((status = 200, body = QuotaStatus)))]
async fn quota_status(State(admin): State<Admin>, mut parts: Parts) -> Reply<QuotaStatus> {
    in_time(async {
        let asker = asker(&admin, &parts).await?;
        let Query(QuotaStatusQuery { tenant_id }) = Query::from_request_parts(&mut parts, &admin).await?;
        let invalid = |message| Problem::from(FieldError::new("tenant_id", "INVALID", message));
        let tenant = match tenant_id.filter(|id| !id.is_empty()) {
            Some(id) => Some(TenantId::parse(&id).map_err(invalid)?),
            None => Context::from_request_parts(&mut parts, &admin).await?.tenant()?,
        };
        Ok(Json(match asker {
            Asker::Agent(caller) => admin.quota_status_for_key(&caller, tenant).await?,
            Asker::Person(actor) => admin.quota_status(&actor, tenant).await?,
        }))
    })
    .await
}

/// Set a tenant's counts back to zero. It is 404 while quotas are disabled.
#[utoipa::path(post, path = "/v1/status/quotas/{tenant}/reset", params(("tenant" = String, Path), QuotaResetQuery),
    responses((status = 200, body = QuotaStatus)))]
async fn reset_tenant(
    State(admin): State<Admin>,
    Id(tenant): Id,
    Query(query): Query<QuotaResetQuery>,
    parts: Parts,
) -> Reply<QuotaStatus> {
    in_time(async {
        match asker(&admin, &parts).await? {
            Asker::Agent(_) => {
                Err(Problem::forbidden("A reset takes an admin's token, not a runtime key.").into())
            }
            Asker::Person(actor) => Ok(Json(admin.reset_tenant(&actor, &tenant, &query).await?)),
        }
    })
    .await
}
