//! What a save of the organization's limits does to the exceptions to them.

use capstan_contract::{Exception, ExceptionStatus};
use capstan_engine::PolicyChange;
use capstan_rules::{Carry, OrgLimits};
use uuid::Uuid;

use crate::audit::Action;
use crate::failure::unexpected;
use crate::{Actor, Admin, Result};

impl Admin {
    /// Exceptions and requests follow a limit that is resized or renamed, and end with one that is
    /// removed or counts something else. So none is left to loosen a limit that comes later.
    /// Gives the save's warnings.
    pub(crate) async fn carry_exceptions(
        &self,
        change: &mut PolicyChange,
        actor: &Actor,
        before: &OrgLimits,
        after: &OrgLimits,
    ) -> Result<Vec<String>> {
        let tx = change.connection();
        self.mark_expired(tx).await?;
        let (carry, mut warnings) = (Carry::between(before, after), Vec::new());
        for exception in self.open_exceptions(tx, None).await? {
            let (kind, id, value) = (exception.kind, &exception.limit_id, exception.value.value());
            if exception.status == ExceptionStatus::Active {
                warnings.extend(carry.warning(&exception.agent_id, kind, id, value));
            }
            match carry.limits(kind, id, value) {
                Some((old, new)) if new == old => {}
                Some((_, new)) => {
                    let follow = sqlx::query!(
                        "UPDATE exceptions SET limit_id = $2, terms = $3, org_value = $4, counts = $5 WHERE id = $1",
                        exception.id.parse::<Uuid>().map_err(unexpected)?,
                        new.id.as_str(),
                        new.terms,
                        new.value,
                        new.counts,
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
        warnings.sort();
        Ok(warnings)
    }
}
