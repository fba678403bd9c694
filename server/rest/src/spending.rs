//! What agents report having used, and what they ask to take from a tenant's quotas.

use axum::Json;
use axum::extract::State;
use capstan_admin::{Admin, problem_of, too_many_new};
use capstan_contract::{Problem, QuotaCheckRequest, UsageRequest};
use capstan_rules::{Code, Decision, QuotaCheck, Receipt, Rejection, UsageReport};
use utoipa_axum::routes;

use crate::Routes;
use crate::calling::{Calling, Context};
use crate::decision::{DecisionReply, Refusal};
use crate::extract::Body;
use crate::failure::{Failure, Reply};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(report_usage)).routes(routes!(check_quota))
}

/// Record what a model request used. With a decision's id, this replaces that decision's reservation.
#[utoipa::path(post, path = "/v1/usage", security(("runtime_key" = [])), request_body = UsageRequest,
    params(("X-Tenant-Id" = Option<String>, Header, description = "In place of `tenant_id`.")),
    responses((status = 200, body = Receipt, description = "Recorded, now or earlier.")))]
async fn report_usage(
    State(admin): State<Admin>,
    Calling(caller): Calling,
    context: Context,
    Body(body): Body,
) -> Reply<Receipt> {
    let report = context.complete(UsageReport::read(&body), |report| (None, &mut report.tenant))?;
    let outcome = admin.engine().report_usage(&caller, report).await.map_err(problem_of)?;
    Ok(Json(outcome.map_err(|rejection| match rejection {
        Rejection::Invalid(error) => error.into(),
        Rejection::TenantMismatch(why) => Problem::new(403, Code::TenantMismatch.as_str(), why),
        Rejection::TooManyNew(kind) => too_many_new(kind),
    })?))
}

/// Take an amount from one of a tenant's quotas, if it fits. Only an allow is 2xx.
#[utoipa::path(post, path = "/v1/quotas/check", security(("runtime_key" = [])), request_body = QuotaCheckRequest,
    params(("X-Tenant-Id" = Option<String>, Header, description = "In place of `tenant_id`.")),
    responses(
        (status = 200, body = Decision, description = "Allowed, and counted.", headers(("RateLimit" = String))),
        (status = 403, body = Refusal, content_type = "application/problem+json", description = "Paused, or another's tenant."),
        (status = 429, body = Refusal, content_type = "application/problem+json", description = "Over the quota.",
            headers(("Retry-After" = u64))),
    ))]
async fn check_quota(
    State(admin): State<Admin>,
    Calling(caller): Calling,
    context: Context,
    Body(body): Body,
) -> Result<DecisionReply, Failure> {
    let check = context.complete(QuotaCheck::read(&body), |check| (None, &mut check.tenant))?;
    let decision = admin.engine().check_quota(&caller, check).await.map_err(Failure::undecided)?;
    Ok(DecisionReply { decision, now: admin.engine().now() })
}
