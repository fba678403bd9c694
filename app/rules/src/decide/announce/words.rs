//! What a notice about a limit says, and where it leads.

use super::Reading;
use crate::decide::About;
use crate::words::span;
use crate::{Action, CapWindow, Meter, Per, Time};

impl Reading<'_> {
    /// "The agent support has used 80% of its cap of 20 calls to stripe/refund an hour."
    pub(super) fn sentence(&self, now: Time) -> String {
        let Meter { limit, unit, resets_at, .. } = self.check.meter;
        let (who, allowance) = (self.who(), self.allowance());
        let percent = (i128::from(self.used) * 100).checked_div(limit.into()).unwrap_or(100);
        let state = match self.refused {
            true if self.used < limit => format!(
                "{who} was refused {}, with {} left of its {allowance}.",
                unit.phrase(self.check.amount.max(1)),
                unit.phrase(limit - self.used)
            ),
            true => format!("{who} was refused by its {allowance}."),
            false => format!("{who} has used {percent}% of its {allowance}."),
        };
        let consequence = match self.check.about {
            _ if self.check.meter.mode.observes() => " This limit only observes, so it refuses nothing.",
            _ if self.refused || self.used < limit => "",
            About::Cap(cap) if cap.action == Action::Ask => " Further calls wait for a person.",
            About::Cap(_) => " Further calls are refused.",
            _ => " Further requests are refused.",
        };
        let empties = matches!(self.check.about, About::Cap(_) | About::Budget(_)) && limit > 0;
        let reset = resets_at.filter(|_| empties).map(|at| span((at - now).num_seconds()));
        format!(
            "{state}{consequence}{}",
            reset.map(|wait| format!(" It resets in {wait}.")).unwrap_or_default()
        )
    }

    fn subject(&self) -> &str {
        self.check.meter.subject.as_deref().unwrap_or_default()
    }

    fn who(&self) -> String {
        let (agent, subject) = (self.agent().unwrap_or_default(), self.subject());
        match self.check.about {
            About::Cap(cap) if cap.window == CapWindow::Conversation && !subject.is_empty() => {
                format!("In the conversation {subject}, the agent {agent}")
            }
            About::Cap(_) => format!("The agent {agent}"),
            About::Rate(who) => format!("The {who} {subject}"),
            About::Budget(budget) if budget.per == Per::Org => "The organization".into(),
            About::Budget(budget) => format!("The {} {subject}", budget.per.as_str()),
            About::Quota(_) => format!("The tenant {subject}"),
        }
    }

    /// The size is the meter's, which an exception may have changed.
    fn allowance(&self) -> String {
        let Meter { limit, unit, .. } = self.check.meter;
        let size = unit.phrase(limit);
        match self.check.about {
            About::Cap(cap) => format!("cap of {}", cap.allowance_of(limit)),
            About::Rate(_) => format!("limit of {size} a minute"),
            About::Budget(budget) => format!("budget of {}", budget.allowance_of(limit)),
            About::Quota(Some(window)) => format!("quota of {size} {}", window.phrase()),
            About::Quota(None) => format!("storage quota of {size}"),
        }
    }

    pub(super) fn path(&self) -> String {
        let escaped = |byte: u8| match byte {
            b'-' | b'_' | b'.' => char::from(byte).to_string(),
            _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
            _ => format!("%{byte:02X}"),
        };
        match (self.check.about, self.agent()) {
            (About::Quota(_), _) => {
                format!("/tenants/{}", self.subject().bytes().map(escaped).collect::<String>())
            }
            (_, Some(agent)) => format!("/agents/{agent}"),
            (_, None) => "/limits".into(),
        }
    }
}
