//! Who is acting, and what their role lets them do.

use capstan_contract::{Problem, Role};
use capstan_rules::{AgentId, Email};
use uuid::Uuid;

use crate::Result;

/// A person whose sign-in or token has been verified, or the operator.
#[derive(Clone, Debug)]
pub struct Actor {
    pub(crate) email: Option<Email>,
    pub(crate) role: Role,
    pub(crate) owned_agents: Vec<AgentId>,
    /// The sign-in or token that they came with.
    pub(crate) credential: Option<Uuid>,
}

impl Actor {
    /// Whoever can reach the database: the command line and the demo. An admin with no email.
    pub fn operator() -> Self {
        Self { email: None, role: Role::Admin, owned_agents: Vec::new(), credential: None }
    }

    pub fn email(&self) -> Option<&Email> {
        self.email.as_ref()
    }

    pub fn role(&self) -> Role {
        self.role
    }

    pub(crate) fn is_admin(&self) -> bool {
        self.role == Role::Admin
    }

    /// Admins and viewers read about everybody and every agent; a member, about their own.
    pub(crate) fn reads_all(&self) -> bool {
        self.role != Role::Member
    }

    pub(crate) fn may_read(&self, agent: &AgentId) -> bool {
        self.reads_all() || self.owned_agents.contains(agent)
    }

    pub(crate) fn may_edit(&self, agent: &AgentId) -> bool {
        self.role != Role::Viewer && self.may_read(agent)
    }

    /// The agents that a query must keep to, or `None` for all.
    pub(crate) fn readable_agents(&self) -> Option<Vec<String>> {
        (!self.reads_all()).then(|| self.owned_agents.iter().map(AgentId::to_string).collect())
    }

    pub(crate) fn person(&self) -> Result<&Email> {
        self.email().ok_or_else(|| Problem::forbidden("Only a person can do this, not the operator."))
    }

    pub(crate) fn require_admin(&self, to: &str) -> Result<()> {
        require(self.is_admin(), || format!("Only an admin can {to}."))
    }

    pub(crate) fn require_reader(&self, to: &str) -> Result<()> {
        require(self.reads_all(), || format!("Only an admin or a viewer can {to}."))
    }

    /// Reads an agent's id, and checks that this actor may see the agent.
    pub(crate) fn agent_to_read(&self, id: &str) -> Result<AgentId> {
        let id = AgentId::parse(id).map_err(|_| Problem::not_found("agent"))?;
        require(self.may_read(&id), || format!("You do not own an agent with the id {id}."))?;
        Ok(id)
    }

    pub(crate) fn agent_to_edit(&self, id: &str) -> Result<AgentId> {
        let id = self.agent_to_read(id)?;
        require(self.may_edit(&id), || "A viewer cannot make changes.".into())?;
        Ok(id)
    }
}

pub(crate) fn require(allowed: bool, why_not: impl FnOnce() -> String) -> Result<()> {
    if allowed { Ok(()) } else { Err(Problem::forbidden(why_not())) }
}
