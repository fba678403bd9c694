//! Limits as code: all the limits documents as one YAML file.

mod edits;
mod export;
mod state;
mod wanted;
mod yaml;

use bytes::Bytes;
use capstan_contract::{Plan, Problem};
use capstan_engine::PolicyChange;
use capstan_rules::FieldError;
use capstan_rules::words::grouped;
use tokio::task::spawn_blocking;

use self::edits::Edits;
use self::state::State;
use crate::audit::{self, Entry};
use crate::failure::unexpected;
use crate::{Actor, Admin, Result, parsing};

const ATTEMPTS: usize = 10;
/// Files that one node reads at a time. Others wait their turn.
pub(crate) const AT_ONCE: usize = 2;
/// Decisions wait while the changes are written. This is 10,000 tenants or agents, and a few more.
const MAX_CHANGES: i64 = 10_100;

impl Admin {
    pub async fn export_limits(&self, actor: &Actor) -> Result<String> {
        actor.require_reader("export the limits")?;
        let state = State::load(self, actor).await?;
        spawn_blocking(move || export::write(&state)).await.map_err(unexpected)?
    }

    /// What [`Admin::apply_limits`] would change, or why it would refuse. `file` is awaited only for
    /// somebody who may do this.
    pub async fn plan_limits(
        &self,
        actor: &Actor,
        file: impl Future<Output = Result<Bytes>>,
    ) -> Result<Plan> {
        actor.require_reader("plan a file of limits")?;
        self.prepare(actor, file.await?).await.map(|(plan, ..)| plan)
    }

    /// All or nothing. With `plan_id`, only if the changes are still those of that plan.
    pub async fn apply_limits(
        &self,
        actor: &Actor,
        file: impl Future<Output = Result<Bytes>>,
        plan_id: Option<i64>,
    ) -> Result<Plan> {
        actor.require_admin("apply a file of limits")?;
        let file = file.await?;
        // Decisions wait on an open change, so the work is done first, and again if somebody saved meanwhile.
        for _ in 0..ATTEMPTS {
            let (plan, edits, compared_with) = self.prepare(actor, file.clone()).await?;
            if plan_id.is_some_and(|id| id != plan.id) {
                let detail = "The limits or the file have changed since that plan, so nothing was applied.";
                return Err(Problem::new(412, "STALE_VERSION", detail));
            }
            if !edits.entries.is_empty() {
                let mut change = PolicyChange::begin(self.pool()).await?;
                if change.version() != compared_with + 1 {
                    continue;
                }
                edits.save(self, actor, &mut change).await?;
                change.commit().await?;
            }
            return Ok(Plan { applied: true, ..plan });
        }
        Err(Problem::new(503, "OVERLOADED", "Others keep saving changes, so nothing was applied.")
            .retry_in(1))
    }

    /// Also gives the policy version that the file was compared with.
    async fn prepare(&self, actor: &Actor, file: Bytes) -> Result<(Plan, Edits, i64)> {
        let place = self.0.plans.clone().acquire_owned().await.map_err(unexpected)?;
        let state = State::load(self, actor).await?;
        // Aliases can make a short file a large one.
        let bytes = file.len().max(parsing::LARGE_BYTES);
        let compare = move || {
            // The work goes on if its caller goes away, and so keeps its place.
            let _place = place;
            let edits = Edits::between(&state, wanted::read(&file, &state)?);
            check_size(edits.entries.len() as i64)?;
            let plan = Plan {
                id: audit::fingerprint(&edits.entries, &edits.warnings),
                applied: false,
                documents: edits.entries.iter().map(Entry::planned).collect(),
                warnings: edits.warnings.clone(),
            };
            Ok((plan, edits, state.policy_version))
        };
        parsing::in_turn(bytes, compare).await?
    }
}

fn check_size(changes: i64) -> std::result::Result<(), Vec<FieldError>> {
    if changes <= MAX_CHANGES {
        return Ok(());
    }
    let (changes, most) = (grouped(changes), grouped(MAX_CHANGES));
    let message = format!(
        "The file makes {changes} changes, and the most at once is {most}. Split it into smaller files."
    );
    Err(vec![FieldError { line: Some(1), ..FieldError::new("", "INVALID", message) }])
}
