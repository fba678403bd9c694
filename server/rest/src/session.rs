//! A person's own access: signing in and out, their password and their tokens.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::SET_COOKIE;
use axum::response::IntoResponse;
use capstan_admin::{Admin, Session};
use capstan_contract::{
    CreatedToken, LinkRedemption, Me, NewToken, Page, PageQuery, PasswordChange, SignIn, Token,
};
use utoipa_axum::routes;

use crate::Routes;
use crate::extract::{Acting, Body, Id, Query};
use crate::failure::{Created, Failure, Reply, created};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(sign_in, sign_out))
        .routes(routes!(redeem_link))
        .routes(routes!(me))
        .routes(routes!(change_password))
        .routes(routes!(tokens, create_token))
        .routes(routes!(revoke_token))
}

fn signed_in(admin: &Admin, session: Session) -> impl IntoResponse + use<> {
    ([(SET_COOKIE, admin.session_cookie(&session))], Json(session.me))
}

/// Sign in with a password, and get the session cookie.
#[utoipa::path(post, path = "/api/session", security(()), request_body = SignIn, responses((status = 200, body = Me)))]
async fn sign_in(State(admin): State<Admin>, Body(body): Body) -> Result<impl IntoResponse, Failure> {
    Ok(signed_in(&admin, admin.sign_in(&body).await?))
}

/// Use a one-time link: choose a password, and get the session cookie.
#[utoipa::path(post, path = "/api/session/link", security(()), request_body = LinkRedemption,
    responses((status = 200, body = Me)))]
async fn redeem_link(State(admin): State<Admin>, Body(body): Body) -> Result<impl IntoResponse, Failure> {
    Ok(signed_in(&admin, admin.redeem_link(&body).await?))
}

/// Sign out.
#[utoipa::path(delete, path = "/api/session", responses((status = 204)))]
async fn sign_out(State(admin): State<Admin>, Acting(actor): Acting) -> Result<impl IntoResponse, Failure> {
    admin.sign_out(&actor).await?;
    Ok((StatusCode::NO_CONTENT, [(SET_COOKIE, admin.cleared_session_cookie())]))
}

/// Who is asking.
#[utoipa::path(get, path = "/api/me", responses((status = 200, body = Me)))]
async fn me(State(admin): State<Admin>, Acting(actor): Acting) -> Reply<Me> {
    Ok(Json(admin.me(&actor).await?))
}

/// Change your password, which ends your other sign-ins.
#[utoipa::path(put, path = "/api/me/password", request_body = PasswordChange, responses((status = 204)))]
async fn change_password(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Body(body): Body,
) -> Result<StatusCode, Failure> {
    admin.change_password(&actor, &body).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Your personal tokens.
#[utoipa::path(get, path = "/api/tokens", params(PageQuery), responses((status = 200, body = Page<Token>)))]
async fn tokens(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Query(page): Query<PageQuery>,
) -> Reply<Page<Token>> {
    Ok(Json(admin.tokens(&actor, &page).await?))
}

/// Create a personal token, shown once.
#[utoipa::path(post, path = "/api/tokens", request_body = NewToken, responses((status = 201, body = CreatedToken)))]
async fn create_token(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Body(body): Body,
) -> Created<CreatedToken> {
    created(admin.create_token(&actor, &body).await?)
}

/// Revoke one of your tokens.
#[utoipa::path(delete, path = "/api/tokens/{id}", params(("id" = String, Path)), responses((status = 204)))]
async fn revoke_token(
    State(admin): State<Admin>,
    Acting(actor): Acting,
    Id(id): Id,
) -> Result<StatusCode, Failure> {
    admin.revoke_token(&actor, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
