//! Signs a verified identity in, and makes the changes to its account that this takes.

use capstan_contract::{Person, Role};
use capstan_engine::PolicyChange;
use capstan_rules::{Email, input};
use serde_json::json;
use sqlx::PgConnection;

use super::Outcome;
use super::claims::Claims;
use super::stored::Stored;
use super::verdict::Verdict;
use crate::audit::{Action, Entry};
use crate::{Admin, Session, form, person};

impl Admin {
    /// A refusal changes nothing.
    pub(super) async fn admit_by_sso(
        &self,
        stored: &Stored,
        claims: &Claims,
        begun_by: Option<&Email>,
    ) -> Outcome<Session> {
        let mut tx = self.pool().begin().await?;
        let verdict = Verdict::reach(&mut tx, stored, claims, begun_by).await?;
        if verdict.changes_nothing() {
            let session = self.open_session(&mut tx, &verdict.email).await?;
            tx.commit().await?;
            return Ok(session);
        }
        // The person's row is let go first, since whoever holds the ledger's lock may be waiting for it.
        tx.rollback().await?;

        // Decisions wait for this lock, and every node reloads after it.
        let mut change = PolicyChange::begin(self.pool()).await?;
        let tx = change.connection();
        let verdict = Verdict::reach(tx, stored, claims, begun_by).await?;
        if !verdict.is_linked {
            self.link_account(tx, &stored.settings.issuer, claims, &verdict).await?;
        }
        if verdict.changes_role() {
            self.follow_groups(tx, &verdict.email, verdict.role).await?;
        }
        if verdict.proves_settings {
            sqlx::query!("UPDATE single_sign_on SET is_proven = true").execute(&mut *tx).await?;
        }
        let session = self.open_session(tx, &verdict.email).await?;
        change.commit().await?;
        Ok(session)
    }

    async fn link_account(
        &self,
        tx: &mut PgConnection,
        issuer: &str,
        claims: &Claims,
        verdict: &Verdict,
    ) -> Outcome<()> {
        let (email, is_new) = (&verdict.email, verdict.account.is_none());
        if is_new {
            let name = input::read(&json!({ "name": claims.name }), form::name).ok();
            self.insert_person(tx, email, name.as_deref(), verdict.role).await?;
        }
        sqlx::query!(
            "UPDATE people SET sso_issuer = $2, sso_subject = $3 WHERE email = $1",
            email.as_str(),
            issuer,
            claims.subject,
        )
        .execute(&mut *tx)
        .await?;
        // An invitation still lying in a mailbox must not be a second way in.
        sqlx::query!("DELETE FROM credentials WHERE kind = 'link' AND email = $1", email.as_str())
            .execute(&mut *tx)
            .await?;
        let entry = match is_new {
            true => Entry::new(Action::PersonJoined, email).after(person::load(tx, email.as_str()).await?),
            false => Entry::new(Action::PersonSsoLinked, email).after(json!({ "issuer": issuer })),
        };
        Ok(self.record(tx, Some(email), entry).await?)
    }

    async fn follow_groups(&self, tx: &mut PgConnection, email: &Email, role: Role) -> Outcome<()> {
        let before = person::load(tx, email.as_str()).await?;
        sqlx::query!("UPDATE people SET role = $2 WHERE email = $1", email.as_str(), role.as_str())
            .execute(&mut *tx)
            .await?;
        let after = Person { role, ..before.clone() };
        let entry = Entry::new(Action::PersonRoleFollowed, email).before(before).after(after);
        Ok(self.record(tx, Some(email), entry).await?)
    }
}
