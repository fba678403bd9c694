/// Declares each action once, with the name that it is stored under.
macro_rules! actions {
    ($($variant:ident = $name:literal,)*) => {
        /// Everything that is recorded. A new one does not compile until it has its words.
        #[derive(Clone, Copy, PartialEq)]
        pub(crate) enum Action { $($variant),* }

        impl Action {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }
        }
    };
}

actions! {
    AgentChanged = "agent.changed",
    AgentCreated = "agent.created",
    AgentLimitsRestored = "agent.limits_restored",
    AgentLimitsSaved = "agent.limits_saved",
    AgentPaused = "agent.paused",
    AgentResumed = "agent.resumed",
    ApprovalApproved = "approval.approved",
    ApprovalBlocked = "approval.blocked",
    ApprovalDenied = "approval.denied",
    BudgetReset = "budget.reset",
    KeyCreated = "key.created",
    KeyRevoked = "key.revoked",
    OrgLimitsRestored = "org.limits_restored",
    OrgLimitsSaved = "org.limits_saved",
    OrgQuotasRestored = "org.quotas_restored",
    OrgQuotasSaved = "org.quotas_saved",
    OrgSettingsSaved = "org.settings_saved",
    PersonAdded = "person.added",
    PersonChanged = "person.changed",
    PersonDeactivated = "person.deactivated",
    PersonLinkMade = "person.link_made",
    PersonLinkUsed = "person.link_used",
    PersonPasswordChanged = "person.password_changed",
    PersonReactivated = "person.reactivated",
    PricesImported = "prices.imported",
    PricesRepriced = "prices.repriced",
    PricesSaved = "prices.saved",
    TenantDeleted = "tenant.deleted",
    TenantReset = "tenant.reset",
    TenantRestored = "tenant.restored",
    TenantSaved = "tenant.saved",
    TokenCreated = "token.created",
    TokenRevoked = "token.revoked",
    UpstreamAdded = "upstream.added",
    UpstreamChanged = "upstream.changed",
    UpstreamDeleted = "upstream.deleted",
}

impl Action {
    pub fn parse(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|action| action.as_str() == name)
    }
}
