//! Personal tokens. Each person manages their own.

use capstan_contract::{CreatedToken, Page, PageQuery, Problem, Token};
use capstan_rules::input;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::audit::{Action, Entry};
use crate::credential::{Kind, NewCredential};
use crate::paging::Paging;
use crate::{Actor, Admin, Result, form};

impl Admin {
    /// Newest first.
    pub async fn tokens(&self, actor: &Actor, query: &PageQuery) -> Result<Page<Token>> {
        let paging = Paging::read(query.cursor.as_deref(), query.limit)?;
        let tokens = sqlx::query_as!(
            Token,
            "SELECT id, name, hint, created_at, expires_at, last_used_at FROM credentials
             WHERE email = $1 AND kind = 'token' AND id < $2 ORDER BY id DESC LIMIT $3",
            actor.person()?.as_str(),
            paging.after.unwrap_or(Uuid::max()),
            paging.rows_to_fetch(),
        )
        .fetch_all(self.pool())
        .await?;
        Ok(paging.page(tokens, |token| token.id))
    }

    pub async fn create_token(&self, actor: &Actor, body: &Value) -> Result<CreatedToken> {
        let email = Some(actor.person()?);
        let (name, expires_at) =
            input::read(body, |fields| Some((form::name(fields), form::expiry(fields, self.now()))))?;
        let name = name.as_deref().unwrap_or("Token");

        let mut tx = self.pool().begin().await?;
        let (id, secret) =
            self.issue(&mut tx, NewCredential { kind: Kind::Token, email, name, expires_at }).await?;
        let entry =
            Entry::new(Action::TokenCreated, id).after(json!({ "name": name, "expires_at": expires_at }));
        self.record(&mut tx, email, entry).await?;
        tx.commit().await?;
        Ok(CreatedToken { id, token: secret.expose().to_owned() })
    }

    pub async fn revoke_token(&self, actor: &Actor, id: &str) -> Result<()> {
        let mut tx = self.pool().begin().await?;
        let token = sqlx::query!(
            "DELETE FROM credentials WHERE id = $1 AND email = $2 AND kind = 'token' RETURNING id, name, expires_at",
            id.parse::<Uuid>().ok(),
            actor.person()?.as_str(),
        )
        .fetch_optional(&mut *tx)
        .await?
        .ok_or_else(|| Problem::not_found("token of yours"))?;
        let before = json!({ "name": token.name, "expires_at": token.expires_at });
        self.record(&mut tx, actor.email(), Entry::new(Action::TokenRevoked, token.id).before(before))
            .await?;
        Ok(tx.commit().await?)
    }
}
