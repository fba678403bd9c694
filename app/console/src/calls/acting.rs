//! What a server function has to hand: the `Admin`, and the person it acts for.

use axum::http::{header, request::Parts};
use capstan_admin::{Actor, Admin};
use capstan_contract::{Page, PageQuery, Person, PersonStatus, Problem, Role};
use leptos::prelude::*;

use super::Reply;

pub async fn anyone<T, Work>(work: impl FnOnce(Admin) -> Work) -> Reply<T>
where
    Work: Future<Output = Result<T, Problem>>,
{
    Ok(work(use_context().ok_or_else(Problem::internal)?).await?)
}

pub async fn signed_in<T, Work>(work: impl FnOnce(Admin, Actor) -> Work) -> Reply<T>
where
    Work: Future<Output = Result<T, Problem>>,
{
    let actor = with_context(|request: &Parts| request.extensions.get::<Actor>().cloned()).flatten();
    let actor = actor.ok_or_else(|| Problem::unauthenticated("You are signed out. Sign in again."))?;
    anyone(|admin| work(admin, actor)).await
}

pub fn set_cookie(cookie: &str) {
    crate::server::set_header(header::SET_COOKIE, cookie);
}

pub async fn every_page<T, Read>(read: impl Fn(PageQuery) -> Read) -> Result<Vec<T>, Problem>
where
    Read: Future<Output = Result<Page<T>, Problem>>,
{
    let (mut items, mut cursor) = (Vec::new(), None);
    loop {
        let page = read(PageQuery { cursor, limit: None }).await?;
        items.extend(page.items);
        cursor = page.next;
        if cursor.is_none() {
            return Ok(items);
        }
    }
}

pub async fn everyone(admin: &Admin, actor: &Actor) -> Result<Vec<Person>, Problem> {
    every_page(|page| async move { admin.people(actor, &page).await }).await
}

/// Those whom an admin can choose as owners, approvers and holders of keys. Others choose nobody.
pub async fn colleagues(admin: &Admin, actor: &Actor) -> Result<Vec<Person>, Problem> {
    let mut people = if actor.role() == Role::Admin { everyone(admin, actor).await? } else { Vec::new() };
    people.retain(|person| person.status != PersonStatus::Deactivated);
    Ok(people)
}
