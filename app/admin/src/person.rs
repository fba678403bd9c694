//! People and their roles. Every change is a `PolicyChange`, and those go one at a time, so two admins
//! cannot remove each other.

use capstan_contract::{Invitation, Page, PageQuery, Person, PersonStatus, Problem, Role};
use capstan_engine::PolicyChange;
use capstan_rules::{Email, Time, input};
use serde_json::Value;
use sqlx::PgConnection;

use crate::actor::require;
use crate::audit::{Action, Entry};
use crate::credential::stored_role;
use crate::failure::stored;
use crate::paging::Paging;
use crate::{Actor, Admin, Result, form};

struct Row {
    email: String,
    name: String,
    role: String,
    password_hash: Option<String>,
    sso_subject: Option<String>,
    created_at: Time,
    deactivated_at: Option<Time>,
}

impl Row {
    fn into_person(self) -> Result<Person> {
        let status = match (self.deactivated_at, self.password_hash.or(self.sso_subject)) {
            (Some(_), _) => PersonStatus::Deactivated,
            (None, Some(_)) => PersonStatus::Active,
            (None, None) => PersonStatus::Invited,
        };
        let (email, role) = (stored(&self.email)?, stored_role(&self.role)?);
        Ok(Person { email, name: self.name, role, status, created_at: self.created_at })
    }
}

pub(crate) async fn load(db: &mut PgConnection, email: &str) -> Result<Person> {
    let email = Email::parse(email).map_err(|_| Problem::not_found("person"))?;
    let row = sqlx::query_as!(
        Row,
        "SELECT email, name, role, password_hash, sso_subject, created_at, deactivated_at FROM people WHERE email = $1",
        email.as_str()
    )
    .fetch_optional(db)
    .await?;
    row.ok_or_else(|| Problem::new(404, "NOT_FOUND", format!("Nobody has the email {email}.")))?.into_person()
}

/// Everybody who can be named as an owner, an approver or a key's person.
pub(crate) struct Roster(Vec<String>);

impl Roster {
    pub async fn load(db: &mut PgConnection) -> Result<Self> {
        Ok(Self(
            sqlx::query_scalar!("SELECT email FROM people WHERE deactivated_at IS NULL")
                .fetch_all(db)
                .await?,
        ))
    }

    /// Why this email cannot be named, if it cannot.
    pub fn objection_to(&self, email: &Email) -> Option<String> {
        let known = self.0.iter().any(|known| known == email.as_str());
        (!known).then(|| format!("No active person has the email {email}. An admin can invite them."))
    }
}

impl Admin {
    pub async fn people(&self, actor: &Actor, query: &PageQuery) -> Result<Page<Person>> {
        require(actor.reads_all(), || "Only admins and viewers can list people.".into())?;
        let paging = Paging::<Email>::read(query.cursor.as_deref(), query.limit)?;
        let rows = sqlx::query_as!(
            Row,
            "SELECT email, name, role, password_hash, sso_subject, created_at, deactivated_at FROM people
             WHERE email > $1 ORDER BY email LIMIT $2",
            paging.after.as_ref().map_or("", Email::as_str),
            paging.rows_to_fetch(),
        )
        .fetch_all(self.pool())
        .await?;
        let people = rows.into_iter().map(Row::into_person).collect::<Result<_>>()?;
        Ok(paging.page(people, |person| person.email.clone()))
    }

    pub async fn invite(&self, actor: &Actor, body: &Value) -> Result<Invitation> {
        actor.require_admin("add people")?;
        let (email, role, name) = input::read(body, |fields| {
            let (email, role, name) = (fields.required("email"), fields.required("role"), form::name(fields));
            Some((email?, role?, name))
        })?;
        let mut change = PolicyChange::begin(self.pool()).await?;
        let tx = change.connection();
        let person = self.insert_person(tx, &email, name.as_deref(), role).await?;
        let link = self.issue_link(tx, actor, Some(&email)).await?;
        self.record(tx, actor.email(), Entry::new(Action::PersonAdded, &email).after(&person)).await?;
        change.commit().await?;
        Ok(Invitation { person, link })
    }

    pub(crate) async fn insert_person(
        &self,
        tx: &mut PgConnection,
        email: &Email,
        name: Option<&str>,
        role: Role,
    ) -> Result<Person> {
        let row = sqlx::query_as!(
            Row,
            "INSERT INTO people (email, name, role, created_at) VALUES ($1, $2, $3, $4)
             ON CONFLICT DO NOTHING RETURNING email, name, role, password_hash, sso_subject, created_at, deactivated_at",
            email.as_str(),
            name.unwrap_or_default(),
            role.as_str(),
            self.now(),
        );
        let taken = || form::taken("email", format!("{email} already has an account."));
        row.fetch_optional(tx).await?.ok_or_else(taken)?.into_person()
    }

    pub async fn update_person(&self, actor: &Actor, email: &str, body: &Value) -> Result<Person> {
        actor.require_admin("change people")?;
        let mut change = PolicyChange::begin(self.pool()).await?;
        let tx = change.connection();
        let before = load(tx, email).await?;
        let mut name = before.name.clone();
        let role = input::read(body, |fields| {
            form::merge_name(fields, &mut name);
            // So that a listed person can be sent back as they are.
            let _read_only = [fields.raw("status"), fields.raw("created_at")];
            if fields.optional::<Email>("email").is_some_and(|sent| sent != before.email) {
                fields.reject("email", "INVALID", "A person's email cannot change.");
            }
            Some(fields.optional("role"))
        })?;
        if role.is_some_and(|role| role != Role::Admin) {
            keep_an_admin(tx, &before).await?;
        }
        sqlx::query!(
            "UPDATE people SET role = coalesce($2, role), name = $3 WHERE email = $1",
            before.email.as_str(),
            role.map(Role::as_str),
            name,
        )
        .execute(tx)
        .await?;
        self.commit_person(change, actor, Action::PersonChanged, before).await
    }

    /// Ends the person's sign-ins, tokens and links, and revokes the keys that name them.
    pub async fn deactivate(&self, actor: &Actor, email: &str) -> Result<Person> {
        actor.require_admin("deactivate people")?;
        let mut change = PolicyChange::begin(self.pool()).await?;
        let tx = change.connection();
        let before = load(tx, email).await?;
        keep_an_admin(tx, &before).await?;
        sqlx::query!(
            "UPDATE people SET deactivated_at = coalesce(deactivated_at, $2), password_hash = NULL WHERE email = $1",
            before.email.as_str(),
            self.now(),
        )
        .execute(&mut *tx)
        .await?;
        end_credentials(tx, &before.email).await?;
        self.revoke_keys_of(tx, actor, &before.email).await?;
        self.commit_person(change, actor, Action::PersonDeactivated, before).await
    }

    /// Invites a deactivated person back. No sign-in, token or key of theirs works again, and single
    /// sign-on links their account afresh.
    pub async fn reactivate(&self, actor: &Actor, email: &str) -> Result<Invitation> {
        actor.require_admin("reactivate people")?;
        let mut change = PolicyChange::begin(self.pool()).await?;
        let tx = change.connection();
        let before = load(tx, email).await?;
        if before.status != PersonStatus::Deactivated {
            return Err(Problem::new(
                409,
                "NOT_DEACTIVATED",
                format!("{} is not deactivated.", before.email),
            ));
        }
        sqlx::query!(
            "UPDATE people SET deactivated_at = NULL, sso_issuer = NULL, sso_subject = NULL WHERE email = $1",
            before.email.as_str()
        )
        .execute(&mut *tx)
        .await?;
        // A token made in the instant of the deactivation must not come to life now.
        end_credentials(tx, &before.email).await?;
        let link = self.issue_link(tx, actor, Some(&before.email)).await?;
        Ok(Invitation {
            person: self.commit_person(change, actor, Action::PersonReactivated, before).await?,
            link,
        })
    }

    async fn commit_person(
        &self,
        mut change: PolicyChange,
        actor: &Actor,
        action: Action,
        before: Person,
    ) -> Result<Person> {
        let after = load(change.connection(), before.email.as_str()).await?;
        if after != before {
            let entry = Entry::new(action, &after.email).before(before).after(&after);
            self.record(change.connection(), actor.email(), entry).await?;
            change.commit().await?;
        }
        Ok(after)
    }
}

async fn end_credentials(tx: &mut PgConnection, email: &Email) -> Result<()> {
    sqlx::query!("DELETE FROM credentials WHERE email = $1", email.as_str()).execute(tx).await?;
    Ok(())
}

pub(crate) async fn is_last_admin(tx: &mut PgConnection, person: &Person) -> Result<bool> {
    let admins = sqlx::query_scalar!(
        "SELECT email FROM people WHERE role = 'admin' AND deactivated_at IS NULL LIMIT 2"
    );
    Ok(admins.fetch_all(tx).await? == [person.email.as_str()])
}

async fn keep_an_admin(tx: &mut PgConnection, leaving: &Person) -> Result<()> {
    if is_last_admin(tx, leaving).await? {
        let detail = format!("{} is the last admin. Make somebody else an admin first.", leaving.email);
        return Err(Problem::new(409, "LAST_ADMIN", detail));
    }
    Ok(())
}
