//! Serves the pages and their server functions.

use axum::extract::{Request, State};
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use axum::{Router, middleware};
use capstan_admin::{Actor, Admin};
use capstan_contract::{Problem, SsoRefusal};
use leptos::prelude::*;
use leptos_axum::{LeptosRoutes, ResponseOptions};
use leptos_meta::MetaTags;
use leptos_router::location::Url;

use crate::app::App;
use crate::pages::{HOME, LINK_PREFIX};
use crate::session::{Arrival, Session};

const SIGN_IN: &str = "/sign-in";

/// Every page, the server functions under `/_console`, and a page for addresses that match nothing.
/// It expects a signed-in person's `Actor` in the request's extensions.
pub fn router(admin: Admin, options: LeptosOptions) -> Router {
    let pages = get(page).with_state((admin.clone(), options.clone()));
    Router::new()
        .leptos_routes_with_context(&options, Vec::new(), move || provide_context(admin.clone()), || ())
        .with_state(options)
        .fallback_service(pages)
        .layer(middleware::map_response(keep_private))
}

async fn page(State((admin, options)): State<(Admin, LeptosOptions)>, request: Request) -> Response {
    let uri = request.uri();
    let is_public = uri.path() == SIGN_IN || uri.path().starts_with(LINK_PREFIX);
    let session = match request.extensions().get::<Actor>() {
        _ if uri.path() == "/" => return Redirect::to(HOME).into_response(),
        _ if is_public => None,
        None => {
            let next = Url::escape(uri.path_and_query().map_or(HOME, |next| next.as_str()));
            return Redirect::to(&format!("{SIGN_IN}?next={next}")).into_response();
        }
        Some(actor) => match session_of(&admin, actor).await {
            Ok(session) => Some(session),
            Err(problem) => return (status_of(&problem), problem.detail).into_response(),
        },
    };
    let ways_in = match admin.ways_in().await {
        Ok(ways_in) => ways_in,
        Err(problem) => return (status_of(&problem), problem.detail).into_response(),
    };
    let refusal = refusal_in(uri.query().unwrap_or_default()).map(|refusal| refusal.words().to_owned());
    let arrival = Arrival { now: admin.engine().now(), session, ways_in, refusal };
    let context = move || {
        provide_context(admin.clone());
        provide_context(arrival.clone());
    };
    leptos_axum::render_app_async_with_context(context, move || document(options.clone()))(request).await
}

fn refusal_in(query: &str) -> Option<SsoRefusal> {
    query.split('&').find_map(|pair| SsoRefusal::parse(pair.strip_prefix("refused=")?))
}

async fn session_of(admin: &Admin, actor: &Actor) -> Result<Session, Problem> {
    let (me, waiting) = (admin.me(actor).await?, admin.waiting(actor).await?);
    Ok(Session { me, waiting, public_url: admin.public_url().to_string() })
}

fn document(options: LeptosOptions) -> impl IntoView {
    set_header(header::CONTENT_SECURITY_POLICY, &content_security_policy());
    view! {
        <!DOCTYPE html>
        <html lang="en">
            <head>
                <meta charset="utf-8" />
                <meta name="viewport" content="width=device-width, initial-scale=1" />
                <link rel="icon" href="/icon.svg" />
                <link rel="manifest" href="/manifest.json" />
                <link rel="apple-touch-icon" href="/icon-maskable.png" />
                <link rel="stylesheet" href="/pkg/capstan.css" />
                <AutoReload options=options.clone() />
                <HydrationScripts options />
                <MetaTags />
            </head>
            <body><App /></body>
        </html>
    }
}

fn content_security_policy() -> String {
    let nonce = use_nonce().map(|nonce| nonce.to_string()).unwrap_or_default();
    // `cargo leptos watch` reloads the page over a socket of its own.
    let reloader = if std::env::var_os("LEPTOS_WATCH").is_some() { " ws:" } else { "" };
    format!(
        "default-src 'self'; script-src 'self' 'nonce-{nonce}' 'wasm-unsafe-eval'; connect-src 'self'{reloader}; \
         object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    )
}

/// Pages hold secrets, and a one-time link's address is one.
async fn keep_private(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

pub(crate) fn set_header(name: HeaderName, value: &str) {
    if let (Some(response), Ok(value)) = (use_context::<ResponseOptions>(), HeaderValue::from_str(value)) {
        response.insert_header(name, value);
    }
}

pub(crate) fn set_status(problem: &Problem) {
    if let Some(response) = use_context::<ResponseOptions>() {
        response.set_status(status_of(problem));
    }
}

fn status_of(problem: &Problem) -> StatusCode {
    StatusCode::from_u16(problem.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}
