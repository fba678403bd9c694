//! Refuses a change that comes with input which its route would ignore. `?dry_run=true` must not save.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{MatchedPath, Request, State};
use axum::http::Method;
use axum::http::header::IF_MATCH;
use axum::middleware::Next;
use axum::response::Response;
use capstan_admin::Admin;
use capstan_contract::Problem;
use capstan_rules::{FieldError, input};
use utoipa::openapi::path::{Operation, Parameter, ParameterIn};
use utoipa::openapi::{OpenApi, RefOr};

use crate::extract::Body;
use crate::failure::Failure;

#[derive(Clone, Copy)]
struct Takes {
    query: bool,
    body: bool,
    if_match: bool,
}

/// What each route that changes something takes, by its own description.
#[derive(Clone)]
pub struct Inputs(Arc<HashMap<String, Vec<(Method, Takes)>>>);

impl Inputs {
    pub fn of(document: &OpenApi) -> Self {
        let takes = |operation: &Operation| {
            let parameters = || operation.parameters.iter().flatten().filter_map(described);
            Takes {
                query: parameters().any(|parameter| parameter.parameter_in == ParameterIn::Query),
                body: operation.request_body.is_some(),
                if_match: parameters().any(|parameter| parameter.name == "If-Match"),
            }
        };
        let routes = document.paths.paths.iter().map(|(path, item)| {
            let changes =
                [(Method::POST, &item.post), (Method::PUT, &item.put), (Method::DELETE, &item.delete)];
            let changes = changes
                .into_iter()
                .filter_map(|(method, operation)| Some((method, takes(operation.as_ref()?))));
            (path.clone(), changes.collect())
        });
        Self(Arc::new(routes.collect()))
    }

    fn for_request(&self, request: &Request) -> Option<Takes> {
        let methods = self.0.get(request.extensions().get::<MatchedPath>()?.as_str())?;
        methods.iter().find(|(method, _)| method == request.method()).map(|(_, takes)| *takes)
    }
}

fn described(parameter: &RefOr<Parameter>) -> Option<&Parameter> {
    if let RefOr::T(parameter) = parameter { Some(parameter) } else { None }
}

pub async fn refuse(
    State((inputs, admin)): State<(Inputs, Admin)>,
    mut request: Request,
    next: Next,
) -> Result<Response, Failure> {
    let Some(takes) = inputs.for_request(&request) else { return Ok(next.run(request).await) };
    if let Some(query) = request.uri().query().filter(|query| !takes.query && !query.is_empty()) {
        let name = query.split(['=', '&']).next().unwrap_or_default();
        return Err(
            Problem::from(FieldError::new(name, "UNKNOWN_FIELD", "This route takes no query.")).into()
        );
    }
    if !takes.if_match && request.headers().get(IF_MATCH).is_some_and(|tag| tag != "*") {
        return Err(
            Problem::new(412, "STALE_VERSION", "This route has no ETag, so If-Match cannot hold.").into()
        );
    }
    if !takes.body {
        let Body(body) = Body::read(&admin, &mut request).await?;
        input::read(&body, |_| Some(())).map_err(Problem::from)?;
    }
    Ok(next.run(request).await)
}
