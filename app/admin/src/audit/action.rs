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
    ChannelAdded = "channel.added",
    ChannelChanged = "channel.changed",
    ChannelDeleted = "channel.deleted",
    ExceptionDeclined = "exception.declined",
    ExceptionEnded = "exception.ended",
    ExceptionGranted = "exception.granted",
    ExceptionRequested = "exception.requested",
    ExceptionWithdrawn = "exception.withdrawn",
    KeyCreated = "key.created",
    KeyRevoked = "key.revoked",
    OrgLimitsRestored = "org.limits_restored",
    OrgLimitsSaved = "org.limits_saved",
    OrgQuotasRestored = "org.quotas_restored",
    OrgQuotasSaved = "org.quotas_saved",
    OrgRetentionSaved = "org.retention_saved",
    OrgSettingsSaved = "org.settings_saved",
    OrgSsoRemoved = "org.sso_removed",
    OrgSsoSaved = "org.sso_saved",
    PersonAdded = "person.added",
    PersonChanged = "person.changed",
    PersonDeactivated = "person.deactivated",
    PersonJoined = "person.joined",
    PersonLinkMade = "person.link_made",
    PersonLinkUsed = "person.link_used",
    PersonPasswordChanged = "person.password_changed",
    PersonReactivated = "person.reactivated",
    PersonRoleFollowed = "person.role_followed",
    PersonSsoLinked = "person.sso_linked",
    PricesImported = "prices.imported",
    PricesRepriced = "prices.repriced",
    PricesRestored = "prices.restored",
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
