use std::time::Duration;

use axum::extract::State;
use capstan_admin::Admin;
use capstan_contract::Problem;
use utoipa_axum::routes;

use crate::Routes;
use crate::failure::Failure;

const READY_WITHIN: Duration = Duration::from_millis(1500);

pub fn routes() -> Routes {
    Routes::new().routes(routes!(healthz)).routes(routes!(readyz))
}

/// Whether the process is up.
#[utoipa::path(get, path = "/healthz", security(()), responses((status = 200, body = String)))]
async fn healthz() -> &'static str {
    "ok\n"
}

/// Whether the database answers.
#[utoipa::path(get, path = "/readyz", security(()), responses((status = 200, body = String)))]
async fn readyz(State(admin): State<Admin>) -> Result<&'static str, Failure> {
    match tokio::time::timeout(READY_WITHIN, admin.ping()).await {
        Ok(Ok(())) => Ok("ok\n"),
        _ => Err(Problem::store_unavailable().into()),
    }
}
