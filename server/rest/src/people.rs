use axum::Json;
use axum::extract::State;
use capstan_admin::Admin;
use capstan_contract::{Holdings, Invitation, NewPerson, OneTimeLink, Page, PageQuery, Person, PersonChange};
use utoipa_axum::routes;

use crate::Routes;
use crate::extract::{Acting, Body, Id, Query};
use crate::failure::{Created, Reply, created};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(people, invite))
        .routes(routes!(update_person))
        .routes(routes!(person_link))
        .routes(routes!(holdings))
        .routes(routes!(deactivate))
        .routes(routes!(reactivate))
}

/// Everybody, by email.
#[utoipa::path(get, path = "/api/people", params(PageQuery), responses((status = 200, body = Page<Person>)))]
async fn people(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Query(page): Query<PageQuery>,
) -> Reply<Page<Person>> {
    Ok(Json(admin.people(&actor, &page).await?))
}

/// Add a person, and get the one-time link to send them.
#[utoipa::path(post, path = "/api/people", request_body = NewPerson, responses((status = 201, body = Invitation)))]
async fn invite(State(admin): State<Admin>, Acting(actor): Acting, Body(body): Body) -> Created<Invitation> {
    created(admin.invite(&actor, &body).await?)
}

/// Change a person's role or name.
#[utoipa::path(put, path = "/api/people/{email}", params(("email" = String, Path)), request_body = PersonChange,
    responses((status = 200, body = Person)))]
async fn update_person(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Id(email): Id,
    Body(body): Body,
) -> Reply<Person> {
    Ok(Json(admin.update_person(&actor, &email, &body).await?))
}

/// Make a new one-time link for somebody who is locked out. It replaces their earlier one.
#[utoipa::path(post, path = "/api/people/{email}/link", params(("email" = String, Path)),
    responses((status = 201, body = OneTimeLink)))]
async fn person_link(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Id(email): Id,
) -> Created<OneTimeLink> {
    created(admin.person_link(&actor, &email).await?)
}

/// End a person's sign-ins, tokens and keys at once.
#[utoipa::path(post, path = "/api/people/{email}/deactivate", params(("email" = String, Path)),
    responses((status = 200, body = Person)))]
async fn deactivate(State(admin): State<Admin>, Acting(actor): Acting, Id(email): Id) -> Reply<Person> {
    Ok(Json(admin.deactivate(&actor, &email).await?))
}

/// Invite a deactivated person back. Their old password, tokens and keys stay dead.
#[utoipa::path(post, path = "/api/people/{email}/reactivate", params(("email" = String, Path)),
    responses((status = 200, body = Invitation)))]
async fn reactivate(State(admin): State<Admin>, Acting(actor): Acting, Id(email): Id) -> Reply<Invitation> {
    Ok(Json(admin.reactivate(&actor, &email).await?))
}

/// The keys, tokens and agents that deactivating a person would touch.
#[utoipa::path(get, path = "/api/people/{email}/holdings", params(("email" = String, Path)),
    responses((status = 200, body = Holdings)))]
async fn holdings(State(admin): State<Admin>, Acting(actor): Acting, Id(email): Id) -> Reply<Holdings> {
    Ok(Json(admin.holdings(&actor, &email).await?))
}
