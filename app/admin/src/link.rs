//! One-time links: how the first admin, an invited person and a locked-out one get in.

use capstan_contract::{LinkPurpose, OneTimeLink, Person, PersonStatus, Problem, Role};
use capstan_engine::{PolicyChange, Secret};
use capstan_rules::{Email, input};
use chrono::TimeDelta;
use serde_json::Value;
use sqlx::PgConnection;

use crate::audit::{Action, Entry};
use crate::credential::{Kind, NewCredential};
use crate::password::NewPassword;
use crate::{Actor, Admin, Result, Session, form, password, person, settings, sso};

const LIFETIME: TimeDelta = TimeDelta::days(3);

impl Admin {
    /// A link that creates the first admin, while there is nobody.
    pub async fn first_admin_link(&self) -> Result<Option<OneTimeLink>> {
        let mut db = self.pool().acquire().await?;
        if anybody_exists(&mut db).await? {
            return Ok(None);
        }
        self.issue_link(&mut db, &Actor::operator(), None).await.map(Some)
    }

    /// A new link for somebody who is locked out. It replaces their earlier one.
    pub async fn person_link(&self, actor: &Actor, email: &str) -> Result<OneTimeLink> {
        actor.require_admin("make sign-in links")?;
        let mut tx = self.pool().begin().await?;
        let person = person::load(&mut tx, email).await?;
        if person.status == PersonStatus::Deactivated {
            return Err(Problem::new(
                409,
                "DEACTIVATED",
                format!("{} is deactivated. Reactivate them first.", person.email),
            ));
        }
        if sso::passwords_are_off(&mut *tx).await? && !is_rescue(actor.email().is_none(), &person) {
            return Err(sso::no_passwords());
        }
        let link = self.issue_link(&mut tx, actor, Some(&person.email)).await?;
        self.record(&mut tx, actor.email(), Entry::new(Action::PersonLinkMade, &person.email)).await?;
        tx.commit().await?;
        Ok(link)
    }

    /// Where passwords are off and a link would not work, this gives the sign-in page instead.
    pub(crate) async fn issue_link(
        &self,
        tx: &mut PgConnection,
        by: &Actor,
        email: Option<&Email>,
    ) -> Result<OneTimeLink> {
        sqlx::query!("DELETE FROM credentials WHERE kind = 'link' AND email = $1", email.map(Email::as_str))
            .execute(&mut *tx)
            .await?;
        let expires_at = self.now() + LIFETIME;
        if let Some(email) = email
            && sso::passwords_are_off(&mut *tx).await?
            && !is_rescue(by.email().is_none(), &person::load(tx, email.as_str()).await?)
        {
            return Ok(OneTimeLink { url: format!("{}/sign-in", self.public_url()), expires_at });
        }
        let (id, secret) = self
            .issue(tx, NewCredential { kind: Kind::Link, email, name: "", expires_at: Some(expires_at) })
            .await?;
        sqlx::query!("UPDATE credentials SET made_by = $2 WHERE id = $1", id, by.email().map(Email::as_str))
            .execute(tx)
            .await?;
        Ok(OneTimeLink { url: format!("{}/welcome/{}", self.public_url(), secret.expose()), expires_at })
    }

    /// Looks without using the link up, since mail scanners and chat previews open links too.
    pub async fn link_purpose(&self, secret: &str) -> Result<LinkPurpose> {
        self.purpose(&mut *self.pool().acquire().await?, secret).await
    }

    async fn purpose(&self, db: &mut PgConnection, secret: &str) -> Result<LinkPurpose> {
        let link = sqlx::query!(
            "SELECT email, made_by FROM credentials WHERE secret_hash = $1 AND kind = 'link' AND expires_at > $2
               AND (made_by IS NULL OR made_by IN (SELECT email FROM people WHERE role = 'admin' AND deactivated_at IS NULL))",
            &Secret::hash(secret),
            self.now(),
        );
        let link = link.fetch_optional(&mut *db).await?.ok_or_else(expired)?;
        let Some(email) = link.email else {
            return if anybody_exists(db).await? { Err(expired()) } else { Ok(LinkPurpose::FirstAdmin) };
        };
        match person::load(db, &email).await? {
            person if person.status == PersonStatus::Deactivated => Err(expired()),
            person if sso::passwords_are_off(&mut *db).await? => {
                let works = is_rescue(link.made_by.is_none(), &person);
                works.then_some(LinkPurpose::Rescue(person)).ok_or_else(sso::no_passwords)
            }
            person if settings::is_demo(db).await? => Ok(LinkPurpose::Demo(person)),
            person => Ok(LinkPurpose::SetPassword(person)),
        }
    }

    /// Uses the link up: sets the password, ends the person's other sign-ins, and signs them in.
    pub async fn redeem_link(&self, body: &Value) -> Result<Session> {
        let secret = body.get("secret").and_then(Value::as_str).unwrap_or_default();
        let (email, name, password) = read_redemption(body, self.link_purpose(secret).await?)?;
        let hash = match password {
            Some(password) => Some(self.hash_password(password).await?),
            None => None,
        };

        // Changes go one at a time, so of two people with the link, the second finds it gone.
        let mut change = PolicyChange::begin(self.pool()).await?;
        let tx = change.connection();
        let entry = if self.purpose(tx, secret).await? == LinkPurpose::FirstAdmin {
            let first = self.insert_person(tx, &email, name.as_deref(), Role::Admin).await?;
            Entry::new(Action::PersonAdded, &email).after(first)
        } else {
            let before = person::load(tx, email.as_str()).await?;
            sqlx::query!(
                "UPDATE people SET name = coalesce($2, name) WHERE email = $1",
                email.as_str(),
                name
            )
            .execute(&mut *tx)
            .await?;
            let after = person::load(tx, email.as_str()).await?;
            if after != before {
                let renamed = Entry::new(Action::PersonChanged, &email).before(before).after(after);
                self.record(tx, Some(&email), renamed).await?;
            }
            Entry::new(Action::PersonLinkUsed, &email)
        };
        sqlx::query!("DELETE FROM credentials WHERE secret_hash = $1", &Secret::hash(secret))
            .execute(&mut *tx)
            .await?;
        if let Some(hash) = hash {
            password::replace(tx, &email, &hash, None).await?;
        }
        self.record(tx, Some(&email), entry).await?;
        let session = self.open_session(tx, &email).await?;
        change.commit().await?;
        Ok(session)
    }
}

fn read_redemption(
    body: &Value,
    purpose: LinkPurpose,
) -> Result<(Email, Option<String>, Option<NewPassword>)> {
    Ok(input::read(body, |fields| {
        fields.raw("secret");
        let name = form::name(fields);
        let password = match purpose {
            LinkPurpose::Demo(_) => fields.optional("password"),
            LinkPurpose::Rescue(_) => None,
            _ => fields.required("password"),
        };
        let email = match purpose {
            LinkPurpose::FirstAdmin => fields.required("email")?,
            LinkPurpose::SetPassword(person) | LinkPurpose::Demo(person) | LinkPurpose::Rescue(person) => {
                if fields.optional::<Email>("email").is_some_and(|sent| sent != person.email) {
                    fields.reject("email", "INVALID", format!("This link is for {}.", person.email));
                }
                person.email
            }
        };
        Some((email, name, password))
    })?)
}

/// The one kind of link that works while passwords are off.
fn is_rescue(by_operator: bool, person: &Person) -> bool {
    by_operator && person.role == Role::Admin
}

async fn anybody_exists(db: &mut PgConnection) -> Result<bool> {
    Ok(sqlx::query_scalar!(r#"SELECT EXISTS (SELECT FROM people) AS "exists!""#).fetch_one(db).await?)
}

fn expired() -> Problem {
    Problem::new(
        410,
        "LINK_EXPIRED",
        "This link has been used, replaced or has expired. Ask an admin for another.",
    )
}
