//! Putting an earlier version back. It is an ordinary save, so today's permissions and ceilings hold.

use capstan_contract::{Problem, Restoration, Side};
use serde_json::{Value, json};

use super::Action::{self, *};
use super::words::describe;
use crate::{Actor, Admin, Result, tenant};

/// The documents that can be restored.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Document {
    OrgLimits,
    AgentLimits,
    Quotas,
    Tenant,
    Prices,
}

impl Document {
    pub fn of(action: Action) -> Option<Self> {
        match action {
            OrgLimitsSaved | OrgLimitsRestored => Some(Self::OrgLimits),
            AgentLimitsSaved | AgentLimitsRestored => Some(Self::AgentLimits),
            OrgQuotasSaved | OrgQuotasRestored => Some(Self::Quotas),
            TenantSaved | TenantRestored | TenantDeleted => Some(Self::Tenant),
            PricesSaved | PricesImported | PricesRestored => Some(Self::Prices),
            _ => None,
        }
    }

    pub fn check_editor(self, actor: &Actor, subject: &str) -> Result<()> {
        match self {
            Self::AgentLimits => actor.agent_to_edit(subject).map(drop),
            _ => actor.require_admin("restore this"),
        }
    }

    fn restored(self) -> Action {
        match self {
            Self::OrgLimits => OrgLimitsRestored,
            Self::AgentLimits => AgentLimitsRestored,
            Self::Quotas => OrgQuotasRestored,
            Self::Tenant => TenantRestored,
            Self::Prices => PricesRestored,
        }
    }
}

struct Version {
    document: Document,
    subject: String,
    state: Value,
}

impl Admin {
    /// What [`Admin::restore`] would change. It saves and validates nothing.
    pub async fn restoration(&self, actor: &Actor, entry: &str, side: Side) -> Result<Restoration> {
        self.compare(actor, &self.version(actor, entry, side).await?).await
    }

    /// Gives what it changed, and the document's new version.
    pub async fn restore(
        &self,
        actor: &Actor,
        entry: &str,
        side: Side,
        if_match: Option<i64>,
    ) -> Result<Restoration> {
        let wanted = self.version(actor, entry, side).await?;
        let Restoration { changes, version: compared } = self.compare(actor, &wanted).await?;
        let (action, id, body) = (wanted.document.restored(), &wanted.subject, &wanted.state);
        // The reply names what changed, so it must be the compared version that is replaced.
        let read = if_match.or(Some(compared));
        let version = match wanted.document {
            Document::OrgLimits => self.save_org_limits_as(action, actor, body, read).await?.version,
            Document::AgentLimits => self.save_agent_limits_as(action, actor, id, body, read).await?.version,
            Document::Quotas => self.save_quotas_as(action, actor, body, read).await?.version,
            Document::Tenant => self.save_tenant_as(action, actor, id, body, read).await?.version,
            Document::Prices => self.change_prices(actor, action, body, read).await?.1.version,
        };
        Ok(Restoration { changes, version })
    }

    async fn version(&self, actor: &Actor, entry: &str, side: Side) -> Result<Version> {
        let unknown = || Problem::not_found("audit entry");
        let (id, readable) = (entry.parse::<i64>().map_err(|_| unknown())?, actor.readable_agents());
        let entry = sqlx::query!(
            "SELECT action, subject, before, after FROM audit
             WHERE id = $1 AND ($2::text[] IS NULL OR agent_id = ANY($2))",
            id,
            readable.as_deref(),
        );
        let entry = entry.fetch_optional(self.pool()).await?.ok_or_else(unknown)?;
        let refusal = |why| Problem::new(409, "NOT_RESTORABLE", why);
        let document = Action::parse(&entry.action).and_then(Document::of);
        let document =
            document.ok_or_else(|| refusal("Only limits, quotas, tenants and prices can be restored."))?;
        document.check_editor(actor, &entry.subject)?;
        let (state, other) =
            if side == Side::Before { (entry.before, entry.after) } else { (entry.after, entry.before) };
        let mut state = state.ok_or_else(|| refusal("The tenant was not listed then."))?;
        // An entry holds only the prices that changed. A model on the other side alone had none.
        if let (Document::Prices, Value::Object(prices), Some(Value::Object(other))) =
            (document, &mut state, other)
        {
            other.into_iter().for_each(|(model, _)| _ = prices.entry(model).or_insert(Value::Null));
        }
        Ok(Version { document, subject: entry.subject, state })
    }

    async fn compare(&self, actor: &Actor, wanted: &Version) -> Result<Restoration> {
        let (id, mut restored) = (&wanted.subject, wanted.state.clone());
        let (today, version) = match wanted.document {
            Document::OrgLimits => {
                self.org_limits(actor).await.map(|now| (json!(now.limits), now.version))?
            }
            Document::AgentLimits => {
                self.agent_limits(actor, id).await.map(|now| (json!(now.limits), now.version))?
            }
            Document::Quotas => self.quotas(actor).await.map(|now| (json!(now.quotas), now.version))?,
            Document::Tenant => match self.tenant(actor, id).await {
                Err(problem) if problem.status == 404 => (Value::Null, 0),
                now => now.map(|now| (tenant::settings(&now.name, &now.quota), now.version))?,
            },
            Document::Prices => {
                let now = self.prices(actor).await?;
                restored = json!(now.prices.merged(&restored)?);
                (json!(now.prices), now.version)
            }
        };
        let changes = describe(wanted.document.restored(), id, None, Some(&today), Some(&restored)).changes;
        Ok(Restoration { changes, version })
    }
}
