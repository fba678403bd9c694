//! Single sign-on: its settings, and the two addresses that a browser passes through.

use axum::extract::State;
use axum::http::header::{LOCATION, REFERRER_POLICY, SET_COOKIE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Json};
use axum_extra::extract::CookieJar;
use capstan_admin::{Actor, Admin, SsoAnswer, SsoRedirect};
use capstan_contract::{SSO_CALLBACK_PATH, SSO_START_PATH, SsoChange, SsoView};
use serde::Deserialize;
use utoipa_axum::routes;

use crate::Routes;
use crate::extract::{Acting, Body, Query};
use crate::failure::{Failure, Reply};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(sso, save_sso, remove_sso))
        .route(SSO_START_PATH, get(start))
        .route(SSO_CALLBACK_PATH, get(finish))
}

/// Single sign-on's settings, without the client secret.
#[utoipa::path(get, path = "/api/org/sso", responses((status = 200, body = SsoView)))]
async fn sso(State(admin): State<Admin>, Acting(actor): Acting) -> Reply<SsoView> {
    Ok(Json(admin.sso(&actor).await?))
}

/// Set single sign-on up, or change it. A new issuer is asked for its discovery document.
#[utoipa::path(put, path = "/api/org/sso", request_body = SsoChange, responses((status = 200, body = SsoView)))]
async fn save_sso(State(admin): State<Admin>, Acting(actor): Acting, Body(body): Body) -> Reply<SsoView> {
    Ok(Json(admin.save_sso(&actor, &body).await?))
}

/// Remove single sign-on, which turns passwords on.
#[utoipa::path(delete, path = "/api/org/sso", responses((status = 204)))]
async fn remove_sso(State(admin): State<Admin>, Acting(actor): Acting) -> Result<StatusCode, Failure> {
    admin.remove_sso(&actor).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize)]
struct Heading {
    next: Option<String>,
}

async fn start(
    State(admin): State<Admin>,
    actor: Option<Extension<Actor>>,
    headers: HeaderMap,
    Query(heading): Query<Heading>,
) -> Response {
    // Another site can send a browser here, and that is not its person asking to link their account.
    let is_their_wish = headers.get("sec-fetch-site").is_none_or(|site| site == "same-origin");
    let begun_by = actor.as_deref().filter(|_| is_their_wish);
    send_on(admin.start_sso(heading.next.as_deref(), begun_by).await)
}

async fn finish(State(admin): State<Admin>, cookies: CookieJar, Query(answer): Query<SsoAnswer>) -> Response {
    let cookie = cookies.get(admin.sso_cookie_name()).map(|cookie| cookie.value());
    send_on(admin.finish_sso(cookie, &answer).await)
}

fn send_on(SsoRedirect { to, cookies }: SsoRedirect) -> Response {
    let cookies = AppendHeaders(cookies.into_iter().map(|cookie| (SET_COOKIE, cookie)));
    (StatusCode::SEE_OTHER, [(LOCATION, to.as_str()), (REFERRER_POLICY, "no-referrer")], cookies)
        .into_response()
}
