//! Whose account a verified identity is, and in what role.

use capstan_contract::SsoRefusal::{self, Expired, LinkedToAnother, NoEmail, NoGroup, UnverifiedEmail};
use capstan_contract::{Person, PersonStatus, Role};
use capstan_engine::PolicyChange;
use capstan_rules::{Email, input};
use serde_json::json;
use sqlx::PgConnection;

use super::claims::Claims;
use super::stored::{Settings, Stored};
use super::{Outcome, Refused};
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
        let mut change = PolicyChange::begin(self.pool()).await?;
        let tx = change.connection();
        if !Stored::load(&mut *tx).await?.is_some_and(|now| now.signs_in_like(stored)) {
            return Err(Refused(Expired));
        }
        let settings = &stored.settings;
        let role = settings.role_for(claims.groups.as_deref().unwrap_or_default());
        let linked = sqlx::query_scalar!(
            "SELECT email FROM people WHERE sso_issuer = $1 AND sso_subject = $2",
            settings.issuer,
            claims.subject,
        );
        let person = match linked.fetch_optional(&mut *tx).await? {
            Some(email) => person::load(tx, &email).await?,
            None => self.link_account(tx, settings, claims, role, begun_by).await?,
        };
        if person.status == PersonStatus::Deactivated {
            return Err(Refused(SsoRefusal::Deactivated));
        }
        if settings.follows_groups() {
            self.follow_groups(tx, &person, role.ok_or(Refused(NoGroup))?).await?;
        }
        let session = self.open_session(tx, &person.email).await?;
        if session.me.role == Role::Admin {
            sqlx::query!("UPDATE single_sign_on SET is_proven = true").execute(tx).await?;
        }
        change.commit().await?;
        Ok(session)
    }

    /// The one time that the email matters. From here on, the issuer and the subject say who this is.
    async fn link_account(
        &self,
        tx: &mut PgConnection,
        settings: &Settings,
        claims: &Claims,
        role: Option<Role>,
        begun_by: Option<&Email>,
    ) -> Outcome<Person> {
        let email = claims.email.as_ref().ok_or(Refused(NoEmail))?;
        let account = sqlx::query_scalar!("SELECT sso_issuer FROM people WHERE email = $1", email.as_str());
        let account = account.fetch_optional(&mut *tx).await?;
        // Where the provider does not say, there must be no account to take, or its holder must be asking.
        if !claims.email_verified.unwrap_or(account.is_none() || begun_by == Some(email)) {
            return Err(Refused(UnverifiedEmail));
        }
        let is_new = account.is_none();
        if account.flatten().as_ref() == Some(&settings.issuer) {
            return Err(Refused(LinkedToAnother));
        }
        if is_new {
            let name = input::read(&json!({ "name": claims.name }), |fields| form::name(fields)).ok();
            self.insert_person(tx, email, name.as_deref(), role.ok_or(Refused(NoGroup))?).await?;
        }
        sqlx::query!(
            "UPDATE people SET sso_issuer = $2, sso_subject = $3 WHERE email = $1",
            email.as_str(),
            settings.issuer,
            claims.subject,
        )
        .execute(&mut *tx)
        .await?;
        // An invitation still lying in a mailbox must not be a second way in.
        sqlx::query!("DELETE FROM credentials WHERE kind = 'link' AND email = $1", email.as_str())
            .execute(&mut *tx)
            .await?;
        let person = person::load(tx, email.as_str()).await?;
        let entry = match is_new {
            true => Entry::new(Action::PersonJoined, email).after(&person),
            false => Entry::new(Action::PersonSsoLinked, email).after(json!({ "issuer": settings.issuer })),
        };
        self.record(tx, Some(email), entry).await?;
        Ok(person)
    }

    async fn follow_groups(&self, tx: &mut PgConnection, before: &Person, role: Role) -> Outcome<()> {
        if role == before.role || person::is_last_admin(tx, before).await? {
            return Ok(());
        }
        sqlx::query!("UPDATE people SET role = $2 WHERE email = $1", before.email.as_str(), role.as_str())
            .execute(&mut *tx)
            .await?;
        let after = Person { role, ..before.clone() };
        let entry = Entry::new(Action::PersonRoleFollowed, &before.email).before(before).after(after);
        Ok(self.record(tx, Some(&before.email), entry).await?)
    }
}
