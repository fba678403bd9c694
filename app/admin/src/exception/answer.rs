//! Granting or declining a request, and ending things early.

use capstan_contract::ExceptionStatus::{Active, Declined, Ended, Expired, Pending, Withdrawn};
use capstan_contract::{Exception, Problem};
use capstan_rules::Note;
use capstan_rules::input::{self, Fields};
use serde_json::Value;

use crate::audit::Action;
use crate::{Actor, Admin, Result, form};

impl Admin {
    /// With the value and the end that were asked for, unless the body has others.
    pub async fn grant_exception(&self, actor: &Actor, id: &str, body: &Value) -> Result<Exception> {
        actor.require_admin("grant an exception")?;
        self.change_exception(actor, id, |asked| {
            still_pending(&asked)?;
            let granted = input::read(body, |fields| {
                let value = fields.optional_with("value", |value, at| asked.unit.read(value, at));
                let expiry = form::expiry(fields, self.now());
                let expires_at = if body.get("expires_at").is_some() { expiry } else { asked.expires_at };
                let (value, note) = (value.unwrap_or(asked.value), note(fields));
                Some(Exception { status: Active, value, expires_at, note, ..asked })
            })?;
            Ok((Action::ExceptionGranted, granted))
        })
        .await
    }

    pub async fn decline_exception(&self, actor: &Actor, id: &str, body: &Value) -> Result<Exception> {
        actor.require_admin("decline a request for an exception")?;
        self.change_exception(actor, id, |asked| {
            still_pending(&asked)?;
            Ok((Action::ExceptionDeclined, Exception { status: Declined, note: only_note(body)?, ..asked }))
        })
        .await
    }

    pub async fn withdraw_exception(&self, actor: &Actor, id: &str, body: &Value) -> Result<Exception> {
        // Checked first, so that a reader never holds up decisions.
        actor.agent_to_edit(self.exception(actor, id).await?.agent_id.as_str())?;
        self.change_exception(actor, id, |asked| {
            still_pending(&asked)?;
            Ok((Action::ExceptionWithdrawn, Exception { status: Withdrawn, note: only_note(body)?, ..asked }))
        })
        .await
    }

    /// Not for owners, since an exception may be lower than the organization's value.
    pub async fn end_exception(&self, actor: &Actor, id: &str, body: &Value) -> Result<Exception> {
        actor.require_admin("end an exception")?;
        self.change_exception(actor, id, |exception| {
            if exception.status != Active {
                let detail = format!("This exception is not in force: it is {}.", exception.status.as_str());
                return Err(Problem::new(409, "NOT_ACTIVE", detail));
            }
            Ok((Action::ExceptionEnded, Exception { status: Ended, note: only_note(body)?, ..exception }))
        })
        .await
    }

    async fn change_exception(
        &self,
        actor: &Actor,
        id: &str,
        decide: impl FnOnce(Exception) -> Result<(Action, Exception)>,
    ) -> Result<Exception> {
        let mut change = self.begin_exception_change().await?;
        let tx = change.connection();
        let (action, changed) = decide(self.exception_for(tx, actor, id).await?)?;
        let exception = self.store_exception(tx, actor, action, changed).await?;
        if exception.status == Active {
            self.end_replaced(tx, actor, &exception).await?;
        }
        change.commit().await?;
        Ok(exception)
    }
}

fn still_pending(request: &Exception) -> Result<()> {
    let who = request.changed_by.as_deref().unwrap_or("The operator");
    let detail = match request.status {
        Pending => return Ok(()),
        Active => format!("{who} has granted this already."),
        Declined => format!("{who} has declined this already."),
        Withdrawn => format!("{who} has withdrawn this request."),
        Ended => format!("This has ended. {}", request.note),
        Expired => "The time that this was for has passed.".into(),
    };
    Err(Problem::new(409, "ALREADY_DECIDED", detail.trim_end()))
}

fn note(fields: &mut Fields) -> String {
    fields.optional::<Note>("note").map(|note| note.to_string()).unwrap_or_default()
}

fn only_note(body: &Value) -> Result<String> {
    Ok(input::read(body, |fields| Some(note(fields)))?)
}
