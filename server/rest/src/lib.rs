//! The HTTP API: `/api` for people, `/v1` for agents, and the probes.

mod agents;
mod approvals;
mod audit;
mod authorize;
mod body;
mod browser;
mod calling;
mod decision;
mod exceptions;
mod extract;
mod failure;
mod gates;
mod gateway_routes;
mod keys;
mod limits;
mod limits_file;
mod live;
mod notices;
mod openapi;
mod organization;
mod people;
mod prices;
mod probes;
mod quota_status;
mod reports;
mod retention;
mod search;
mod session;
mod spending;
mod sso;
mod tenants;
mod unasked;
mod upstreams;
mod version;

use axum::Router;
use axum::routing::any;
use capstan_admin::Admin;
use utoipa_axum::router::OpenApiRouter;

pub use self::body::{MAX_STRANGERS_BYTES, bound_bodies, bytes_of, read_body};
pub use self::browser::protect;
pub use self::calling::Context;
pub use self::decision::decision_headers;
pub use self::extract::bearer;
pub use self::failure::Failure;

type Routes = OpenApiRouter<Admin>;

/// Every route of the API. It has no fallback outside `/api` and `/v1`, so it merges with the console's.
pub fn router(admin: Admin) -> Router {
    let (for_people, people_document) = Routes::new()
        .merge(session::routes())
        .merge(sso::routes())
        .merge(people::routes())
        .merge(organization::routes())
        .merge(retention::routes())
        .merge(audit::routes())
        .merge(search::routes())
        .merge(agents::routes())
        .merge(keys::routes())
        .merge(limits::routes())
        .merge(exceptions::routes())
        .merge(limits_file::routes())
        .merge(tenants::routes())
        .merge(prices::routes())
        .merge(upstreams::routes())
        .merge(notices::routes())
        .merge(gates::routes_for_people())
        .merge(approvals::routes())
        .merge(reports::routes())
        .merge(live::routes())
        .split_for_parts();
    // These take no cookie, so they go without the browser's layers.
    let (for_programs, programs_document) = authorize::routes()
        .merge(spending::routes())
        .merge(quota_status::routes())
        .merge(gates::routes_for_agents())
        .merge(probes::routes())
        .split_for_parts();
    let document = openapi::document(people_document.merge_from(programs_document));

    let strict = axum::middleware::from_fn_with_state(
        (unasked::Inputs::of(&document), admin.clone()),
        unasked::refuse,
    );

    let for_people = for_people
        .route_layer(strict.clone())
        .method_not_allowed_fallback(failure::no_such_method)
        .with_state(admin.clone());
    for_programs
        .route_layer(strict)
        .merge(openapi::router(document))
        .method_not_allowed_fallback(failure::no_such_method)
        .route("/api/{*unknown}", any(failure::no_such_route))
        .route("/v1/{*unknown}", any(failure::no_such_route))
        .with_state(admin.clone())
        .merge(protect(for_people, admin).layer(browser::no_store()))
}
