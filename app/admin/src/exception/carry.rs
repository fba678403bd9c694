//! What a save of the organization's limits does to the exceptions to them.

use capstan_contract::{Exception, ExceptionStatus};
use capstan_engine::PolicyChange;
use capstan_rules::{Exceptable, OrgLimits};
use uuid::Uuid;

use crate::audit::Action;
use crate::failure::unexpected;
use crate::{Actor, Admin, Result};

impl Admin {
    /// Exceptions and requests follow a limit that is resized or renamed, and end with one that is
    /// removed or counts something else. So none is left to loosen a limit that comes later.
    pub(crate) async fn carry_exceptions(
        &self,
        change: &mut PolicyChange,
        actor: &Actor,
        before: &OrgLimits,
        after: &OrgLimits,
    ) -> Result<()> {
        let tx = change.connection();
        self.mark_expired(tx).await?;
        let (before, after) = (Exceptable::all(before), Exceptable::all(after));
        for exception in self.open_exceptions(tx, None).await? {
            let old = before.iter().find(|old| (old.kind, &old.id) == (exception.kind, &exception.limit_id));
            match old.and_then(|old| old.successor(&before, &after)) {
                Some(new) if Some(new) == old => {}
                Some(new) => {
                    let follow = sqlx::query!(
                        "UPDATE exceptions SET limit_id = $2, terms = $3, org_value = $4 WHERE id = $1",
                        exception.id.parse::<Uuid>().map_err(unexpected)?,
                        new.id.as_str(),
                        new.terms,
                        new.value,
                    );
                    follow.execute(&mut *tx).await?;
                }
                None => {
                    let note =
                        "The organization removed this limit, or changed what it counts or does.".into();
                    let ended = Exception { status: ExceptionStatus::Ended, note, ..exception };
                    self.store_exception(tx, actor, Action::ExceptionEnded, ended).await?;
                }
            }
        }
        Ok(())
    }
}
