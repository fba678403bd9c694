//! How long records are kept: the setting, and what people are told of it.

use capstan_contract::{RetentionPreview, RetentionView};
use capstan_engine::{Due, Kept, MOST_COUNTED};
use capstan_rules::words::{counted, grouped};
use capstan_rules::{Time, input};
use serde_json::{Value, json};

use crate::audit::{Action, Entry};
use crate::document::without;
use crate::failure::engine_failed;
use crate::{Actor, Admin, Result};

impl Admin {
    /// Everybody may read this.
    pub async fn retention(&self, _: &Actor) -> Result<RetentionView> {
        self.kept().await.map(view)
    }

    /// What [`Self::save_retention`] would delete.
    pub async fn preview_retention(&self, actor: &Actor, body: &Value) -> Result<RetentionPreview> {
        actor.require_admin("change retention")?;
        let Kept { periods, begins_at, .. } = changed(self.kept().await?, body)?;
        let due =
            self.engine().due(&periods, begins_at.unwrap_or(self.now())).await.map_err(engine_failed)?;
        let when = match begins_at {
            Some(at) => format!("On {}", self.date_of(at)),
            None => "Within minutes".into(),
        };
        Ok(RetentionPreview {
            summary: listed(due).map(|due| format!("{when} this deletes {due}. That cannot be undone.")),
            call_records: due.calls,
            usage_records: due.usage,
            held_arguments: due.arguments,
            rollup_days: due.rollups,
            audit_entries: due.audit,
        })
    }

    /// The preview's summary, if the change deletes anything sooner than it would have gone.
    pub async fn retention_question(&self, actor: &Actor, body: &Value) -> Result<Option<String>> {
        let (summary, before) = (self.preview_retention(actor, body).await?.summary, self.kept().await?);
        let after = changed(before, body)?;
        let is_sooner = after.begins_at != before.begins_at || after.periods.shortens(&before.periods);
        Ok(summary.filter(|_| is_sooner))
    }

    pub async fn save_retention(&self, actor: &Actor, body: &Value) -> Result<RetentionView> {
        actor.require_admin("change retention")?;
        let mut tx = self.engine().begin().await.map_err(engine_failed)?;
        sqlx::query!("SELECT FROM retention FOR UPDATE").execute(&mut *tx).await?;
        let before = self.engine().kept(&mut *tx).await.map_err(engine_failed)?;
        let after = changed(before, body)?;
        if after != before {
            let save = sqlx::query!(
                "UPDATE retention SET call_days = $1, argument_days = $2, rollup_days = $3, audit_days = $4, begins_at = $5",
                after.periods.call_days,
                after.periods.argument_days,
                after.periods.rollup_days,
                after.periods.audit_days,
                after.begins_at,
            );
            save.execute(&mut *tx).await?;
            let entry =
                Entry::new(Action::OrgRetentionSaved, "org").before(audited(before)).after(audited(after));
            self.record(&mut tx, actor.email(), entry).await?;
            tx.commit().await?;
        }
        Ok(view(after))
    }

    /// For an admin, while an upgraded installation waits to begin deleting.
    pub async fn retention_warning(&self, actor: &Actor) -> Result<Option<String>> {
        let Kept { periods, begins_at, .. } = self.kept().await?;
        let older = |(what, days): (&str, Option<i32>)| {
            Some(format!("{what} older than {}", counted(days?.into(), "day")))
        };
        let kinds = [
            ("call records", periods.call_days),
            ("held calls’ arguments", periods.argument_days),
            ("daily totals", periods.rollup_days),
            ("audit entries", periods.audit_days),
        ];
        let warning = begins_at.filter(|_| actor.is_admin()).zip(in_a_row(kinds.map(older)));
        Ok(warning.map(|(at, kinds)| format!("From {} Capstan deletes {kinds}.", self.date_of(at))))
    }

    /// Says that records are gone, if some from after `since` are.
    pub(crate) async fn deleted_calls_note(&self, since: Time) -> Result<Option<String>> {
        let from = self.kept().await?.calls_from.filter(|from| *from > since);
        Ok(from.map(|from| format!("The records of calls up to {} have been deleted.", self.date_of(from))))
    }

    pub(crate) async fn kept(&self) -> Result<Kept> {
        self.engine().kept(self.pool()).await.map_err(engine_failed)
    }

    fn date_of(&self, at: Time) -> String {
        at.with_timezone(&self.engine().known_policy().zone).format("%-d %B %Y").to_string()
    }
}

fn changed(mut kept: Kept, body: &Value) -> Result<Kept> {
    Ok(input::read(&without(body, &RetentionView::READ_ONLY), |fields| {
        kept.periods.merge(fields);
        if fields.optional("begin_now") == Some(true) {
            kept.begins_at = None;
        }
        Some(kept)
    })?)
}

fn view(Kept { periods, begins_at, calls_from, rollups_from }: Kept) -> RetentionView {
    RetentionView { periods, begins_at, calls_from, rollups_from }
}

fn audited(kept: Kept) -> Value {
    json!({ "periods": kept.periods, "has_begun": kept.begins_at.is_none() })
}

fn listed(due: Due) -> Option<String> {
    let some = |(count, lead, one, many): (i64, &str, &str, &str)| match count {
        0 => None,
        1 => Some(format!("{lead}1 {one}")),
        MOST_COUNTED => Some(format!("{lead}at least {} {many}", grouped(count))),
        _ => Some(format!("{lead}{} {many}", grouped(count))),
    };
    let kinds = [
        (due.calls, "", "call record", "call records"),
        (due.usage, "", "usage record", "usage records"),
        (due.arguments, "the arguments of ", "held call", "held calls"),
        (due.rollups, "the totals of ", "day", "days"),
        (due.audit, "", "audit entry", "audit entries"),
    ];
    in_a_row(kinds.map(some))
}

/// "a, b and c".
fn in_a_row(parts: impl IntoIterator<Item = Option<String>>) -> Option<String> {
    let mut parts: Vec<_> = parts.into_iter().flatten().collect();
    let last = parts.pop()?;
    Some(if parts.is_empty() { last } else { format!("{} and {last}", parts.join(", ")) })
}
