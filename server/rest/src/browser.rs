//! The layers for routes that a browser reaches with its cookie.

use axum::Router;
use axum::extract::{Request, State};
use axum::http::HeaderValue;
use axum::http::header::CACHE_CONTROL;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum_extra::extract::CookieJar;
use capstan_admin::Admin;
use capstan_contract::Problem;
use tower_http::csrf::{CsrfLayer, ProtectionError};
use tower_http::set_header::SetResponseHeaderLayer;

use crate::failure::Failure;

/// Refuses changes sent by another site's page, and puts the signed-in `Actor` in the request's extensions.
pub fn protect(router: Router, admin: Admin) -> Router {
    // Behind a proxy that rewrites `Host`, the public URL is the only sign of which origin is ours.
    let csrf = CsrfLayer::new().add_trusted_origin(admin.public_url()).unwrap_or_default();
    router.layer(from_fn_with_state(admin, recognize)).layer(csrf.with_rejection_response(cross_site))
}

/// Replies hold secrets, arguments and one person's view, none of which belong in a cache.
pub fn no_store() -> SetResponseHeaderLayer<HeaderValue> {
    SetResponseHeaderLayer::overriding(CACHE_CONTROL, HeaderValue::from_static("no-store"))
}

fn cross_site(_: ProtectionError) -> Response {
    let detail = "This request came from another site's page, so it was refused.";
    Failure::from(Problem::new(403, "CROSS_SITE_REQUEST", detail)).into_response()
}

async fn recognize(
    State(admin): State<Admin>,
    mut request: Request,
    next: Next,
) -> Result<Response, Failure> {
    if let Some(cookie) = CookieJar::from_headers(request.headers()).get(admin.session_cookie_name())
        && let Some(actor) = admin.actor_by_session(cookie.value()).await?
    {
        request.extensions_mut().insert(actor);
    }
    Ok(next.run(request).await)
}
