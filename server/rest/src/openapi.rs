//! The OpenAPI document, generated from the routes.

use std::sync::Arc;

use axum::http::HeaderValue;
use axum::http::header::CONTENT_SECURITY_POLICY;
use axum::routing::get;
use axum::{Json, Router};
use capstan_admin::Admin;
use capstan_contract::{LiveEvent, Problem};
use tower_http::set_header::SetResponseHeaderLayer;
use utoipa::OpenApi as _;
use utoipa::openapi::security::{HttpAuthScheme, HttpBuilder, SecurityScheme};
use utoipa::openapi::{Content, OpenApi, Ref, RefOr, ResponseBuilder};
use utoipa_swagger_ui::{Config, SwaggerUi};

use crate::failure::PROBLEM_JSON;

#[derive(utoipa::OpenApi)]
#[openapi(
    info(title = "Capstan", description = "Limits and approvals for AI agents."),
    components(schemas(Problem, LiveEvent)),
    security(("personal_token" = [])),
    tags((name = "v1", description = "What agents call.")),
)]
struct Outline;

pub fn document(routes: OpenApi) -> OpenApi {
    let mut document = Outline::openapi().merge_from(routes);
    let bearer = |description: &str| {
        SecurityScheme::Http(
            HttpBuilder::new().scheme(HttpAuthScheme::Bearer).description(Some(description)).build(),
        )
    };
    let components = document.components.get_or_insert_default();
    components
        .add_security_scheme("personal_token", bearer("A person's token, from `capstan token create`."));
    components.add_security_scheme("runtime_key", bearer("One of an agent's keys."));

    let problem = ResponseBuilder::new()
        .description("A problem document.")
        .content(PROBLEM_JSON, Content::new(Some(Ref::from_schema_name("Problem"))))
        .build();
    for (address, path) in &mut document.paths.paths {
        for operation in
            [&mut path.get, &mut path.put, &mut path.post, &mut path.delete].into_iter().flatten()
        {
            operation.tags = Some(vec![heading_of(address).to_owned()]);
            // OpenAPI requires a description of each response, and a route's summary has said it all.
            for response in operation.responses.responses.values_mut() {
                if let RefOr::T(response) = response
                    && response.description.is_empty()
                {
                    response.description = "Done.".to_owned();
                }
            }
            operation.responses.responses.insert("default".to_owned(), problem.clone().into());
        }
    }
    crate::gateway_routes::describe(&mut document.paths);
    document
}

/// What the reference lists a route under.
fn heading_of(path: &str) -> &str {
    match path.strip_prefix("/api/") {
        Some(rest) => rest.split('/').next().unwrap_or(rest),
        None if path.starts_with("/v1/") => "v1",
        None => "probes",
    }
}

/// The document, and Swagger UI on it. That page may reach no other host.
pub fn router(document: OpenApi) -> Router<Admin> {
    const PATH: &str = "/api/openapi.json";
    const POLICY: &str = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; \
                          frame-ancestors 'none'";
    let reference = SwaggerUi::new("/api/docs").config(Config::from(PATH).validator_url("none"));
    let document = Arc::new(document);
    Router::from(reference)
        .layer(SetResponseHeaderLayer::overriding(CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY)))
        .route(PATH, get(async move || Json(document)))
}
