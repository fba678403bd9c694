//! `capstan people` and `capstan token`, which go straight to the database.

use std::io::{Write, stdout};

use anyhow::{Context, Result};
use capstan_admin::{Actor, Admin, SecretKey};
use capstan_contract::Problem;
use capstan_engine::{Clock, Engine};
use serde_json::json;

use crate::cli::{DEFAULT_LISTEN, Person};
use crate::database::Database;
use crate::demo;
use crate::private_postgres::Purpose;

pub async fn add_person(person: &Person, role: &str) -> Result<()> {
    print_result_of(person, "cannot add", async |admin| {
        let invitation =
            admin.invite(&Actor::operator(), &json!({ "email": person.email, "role": role })).await?;
        Ok(invitation.link.url)
    })
    .await
}

pub async fn link_person(person: &Person) -> Result<()> {
    print_result_of(person, "cannot make a link for", async |admin| {
        Ok(admin.person_link(&Actor::operator(), &person.email).await?.url)
    })
    .await
}

pub async fn create_token(person: &Person, name: &str) -> Result<()> {
    print_result_of(person, "cannot make a token for", async |admin| {
        let owner = admin.actor_for(&Actor::operator(), &person.email).await?;
        Ok(admin.create_token(&owner, &json!({ "name": name })).await?.token)
    })
    .await
}

async fn print_result_of(
    Person { email, installation }: &Person,
    failure: &str,
    action: impl AsyncFnOnce(&Admin) -> Result<String, Problem>,
) -> Result<()> {
    let database = Database::connect(installation, Purpose::Command).await?;
    if installation.demo {
        demo::claim(&database).await?;
    } else {
        database.migrate().await?;
    }
    let public_url = match &installation.public_url {
        Some(url) => Some(url.as_str().to_owned()),
        None => database.private.as_ref().and_then(|postgres| postgres.last_public_url()),
    };
    let public_url = public_url.unwrap_or_else(|| format!("http://{DEFAULT_LISTEN}"));

    let engine = Engine::start(database.pool.clone(), Clock::system()).await?;
    // No command seals or opens a secret.
    let outcome = action(&Admin::new(engine, &public_url, SecretKey::generate())).await;
    database.close().await;
    Ok(writeln!(stdout(), "{}", outcome.with_context(|| format!("{failure} {email}"))?)?)
}
