use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::response::{IntoResponse, Response};
use capstan_admin::{Admin, Export};
use capstan_contract::{Call, CallQuery, Format, Page, UsageQuery, UsageSeries, UsageTable};
use utoipa_axum::routes;

use crate::Routes;
use crate::extract::{Acting, Query};
use crate::failure::{Failure, Reply};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(usage)).routes(routes!(usage_series)).routes(routes!(calls))
}

/// A failure part-way breaks the connection, so that half a file does not pass for a whole one.
pub fn download(name: &'static str, export: Export) -> Response {
    let headers = [
        (CONTENT_TYPE, "text/csv; charset=utf-8".into()),
        (CONTENT_DISPOSITION, format!("attachment; filename=\"capstan-{name}.csv\"")),
        (X_CONTENT_TYPE_OPTIONS, "nosniff".into()),
    ];
    (headers, Body::from_stream(export)).into_response()
}

/// Calls, tokens and dollars over a range, grouped as asked.
#[utoipa::path(get, path = "/api/usage", params(UsageQuery),
    responses((status = 200, content((UsageTable = "application/json"), (String = "text/csv")))))]
async fn usage(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Query(query): Query<UsageQuery>,
) -> Result<Response, Failure> {
    Ok(match query.format {
        Format::Json => Json(admin.usage(&actor, &query).await?).into_response(),
        Format::Csv => download("usage", admin.usage_csv(&actor, &query).await?),
    })
}

/// The same sums in steps of time, with no step left out.
#[utoipa::path(get, path = "/api/usage/series", params(UsageQuery), responses((status = 200, body = UsageSeries)))]
async fn usage_series(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Query(query): Query<UsageQuery>,
) -> Reply<UsageSeries> {
    Ok(Json(admin.usage_series(&actor, &query).await?))
}

/// Every decision, newest first. A refusal names its limit and the count at that moment.
#[utoipa::path(get, path = "/api/calls", params(CallQuery),
    responses((status = 200, content((Page<Call> = "application/json"), (String = "text/csv")))))]
async fn calls(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Query(query): Query<CallQuery>,
) -> Result<Response, Failure> {
    Ok(match query.format {
        Format::Json => Json(admin.calls(&actor, &query).await?).into_response(),
        Format::Csv => download("calls", admin.calls_csv(&actor, &query).await?),
    })
}
