//! The difference between what a file asks for and today: what to write, and its audit entries.

use std::collections::BTreeSet;

use capstan_contract::AgentSettings;
use capstan_engine::PolicyChange;
use capstan_rules::{AgentId, AgentLimits, Carry, OrgLimits, Prices, Quota, Quotas, TenantId, lower_only};

use super::state::{ListedTenant, SavedAgent, State};
use super::wanted::{Wanted, WantedAgent};
use crate::audit::{Action, Entry};
use crate::{Actor, Admin, Result, price, tenant};

#[derive(Default)]
pub(super) struct Edits {
    /// Before and after.
    limits: Option<(OrgLimits, OrgLimits)>,
    quotas: Option<Quotas>,
    prices: Option<Prices>,
    tenants: Vec<(TenantId, String, Quota)>,
    removed_tenants: Vec<TenantId>,
    /// The agents that are new or renamed.
    agent_names: Vec<(String, String)>,
    agent_limits: Vec<(AgentId, AgentLimits)>,
    /// One for each document that changes.
    pub entries: Vec<Entry>,
    pub warnings: Vec<String>,
}

impl Edits {
    pub fn between(state: &State, wanted: Wanted) -> Self {
        let mut edits = Self { warnings: warnings(state, &wanted), ..Self::default() };
        if let Some(limits) = wanted.limits.filter(|limits| *limits != state.limits) {
            edits
                .entries
                .push(Entry::new(Action::OrgLimitsSaved, "org").before(&state.limits).after(&limits));
            edits.limits = Some((state.limits.clone(), limits));
        }
        if let Some(quotas) = wanted.quotas.filter(|quotas| *quotas != state.quotas) {
            edits
                .entries
                .push(Entry::new(Action::OrgQuotasSaved, "org").before(&state.quotas).after(&quotas));
            edits.quotas = Some(quotas);
        }
        for (id, tenant) in wanted.tenants {
            edits.tenant(state.tenants.get(&id), id, tenant);
        }
        for (id, agent) in wanted.agents {
            edits.agent(state.agents.get(&id), id, agent);
        }
        if let Some(prices) = wanted.prices.filter(|prices| *prices != state.prices) {
            edits.entries.push(price::entry(Action::PricesSaved, &state.prices, &prices));
            edits.prices = Some(prices);
        }
        edits
    }

    fn tenant(&mut self, before: Option<&ListedTenant>, id: TenantId, after: Option<ListedTenant>) {
        if before == after.as_ref() {
            return;
        }
        let mut entry =
            Entry::new(if after.is_some() { Action::TenantSaved } else { Action::TenantDeleted }, &id);
        if let Some(before) = before {
            entry = entry.before(tenant::settings(&before.name, &before.quota));
        }
        match after {
            Some(ListedTenant { name, quota }) => {
                entry = entry.after(tenant::settings(&name, &quota));
                self.tenants.push((id, name, quota));
            }
            None => self.removed_tenants.push(id),
        }
        self.entries.push(entry);
    }

    fn agent(&mut self, before: Option<&SavedAgent>, id: AgentId, WantedAgent { name, limits }: WantedAgent) {
        let (entry, new) = (|action| Entry::new(action, &id).about(&id), SavedAgent::default());
        let today = before.unwrap_or(&new);
        if name != today.settings.name {
            let entry = match before {
                Some(before) => entry(Action::AgentChanged).before(&before.settings),
                None => entry(Action::AgentCreated),
            };
            self.entries.push(entry.after(AgentSettings { name: name.clone(), ..today.settings.clone() }));
            self.agent_names.push((id.to_string(), name));
        }
        if limits != today.limits {
            self.entries.push(entry(Action::AgentLimitsSaved).before(&today.limits).after(&limits));
            self.agent_limits.push((id, limits));
        }
    }

    /// Decisions wait meanwhile, so each kind of document takes a statement or two however many there are.
    pub async fn save(&self, admin: &Admin, actor: &Actor, change: &mut PolicyChange) -> Result<()> {
        if let Some((before, after)) = &self.limits {
            change.save_org_limits(after).await?;
            admin.carry_exceptions(change, actor, before, after).await?;
        }
        if let Some(quotas) = &self.quotas {
            change.save_quotas(quotas).await?;
        }
        if let Some(prices) = &self.prices {
            change.save_prices(prices).await?;
        }
        change.save_tenants(&self.tenants).await?;
        change.delete_tenants(&self.removed_tenants).await?;
        let (ids, names): (Vec<_>, Vec<_>) = self.agent_names.iter().cloned().unzip();
        let named = sqlx::query!(
            "INSERT INTO agents (id, name, created_at) SELECT *, $3 FROM unnest($1::text[], $2::text[])
             ON CONFLICT (id) DO UPDATE SET name = excluded.name",
            &ids,
            &names,
            admin.now(),
        );
        named.execute(change.connection()).await?;
        change.save_limits_of_agents(&self.agent_limits).await?;
        admin.record_all(change.connection(), actor.email(), &self.entries).await
    }
}

/// Agents' limits that the file newly leaves superseded or out of reach, and exceptions that it ends or
/// leaves above a tighter limit.
fn warnings(state: &State, wanted: &Wanted) -> Vec<String> {
    let org = wanted.limits.as_ref().unwrap_or(&state.limits);
    let unnamed = state.agents.iter().filter(|(id, _)| !wanted.agents.contains_key(id));
    let agents = wanted
        .agents
        .iter()
        .map(|(id, own)| (id, &own.limits))
        .chain(unnamed.map(|(id, own)| (id, &own.limits)));
    let (carry, mut warnings) = (Carry::between(&state.limits, org), Vec::new());
    for (id, limits) in agents {
        let today = state.agents.get(id);
        let known = today
            .map(|today| lower_only::review(&state.ceilings(id, &state.limits), &today.limits))
            .unwrap_or_default();
        let exceptions = today.into_iter().flat_map(|today| &today.exceptions);
        let of_exceptions = exceptions.filter_map(|it| carry.warning(id, it.kind, &it.limit_id, it.value));
        warnings.extend(of_exceptions.collect::<BTreeSet<_>>());
        for finding in lower_only::review(&state.ceilings(id, org), limits)
            .iter()
            .filter(|finding| !known.contains(finding))
        {
            let fate = if finding.refuses() { "is superseded" } else { "has no effect" };
            warnings.push(format!("The limit {} of {id} {fate}. {}", finding.limit_id, finding.message));
        }
    }
    warnings
}
