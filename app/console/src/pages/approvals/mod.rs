//! May this call run? The call that is open changes only when the reader opens another.

mod answer;
mod arguments;
mod detail;
mod list;
mod selection;
mod several;

use std::time::Duration;

use capstan_contract::ApprovalQuery;
use capstan_rules::ApprovalStatus;
use leptos::prelude::*;
use leptos_router::hooks::{use_location, use_params_map};

use crate::alerts::AlertSwitch;
use crate::calls::approvals::{Inbox, read_inbox};
use crate::limits::Exceptions;
use crate::live::Live;
use crate::load::{Data, load};
use crate::rows::rows;
use crate::ui::*;
use detail::Detail;
use list::CallList;
use selection::Selection;
use several::Several;

/// Collection is not in the live stream, so an approved call is looked up again this often.
const COLLECTION_POLL: Duration = Duration::from_secs(2);

/// Where the reader is among the approvals.
#[derive(Clone, Copy)]
struct Place {
    is_history: Memo<bool>,
    cursor: Memo<Option<String>>,
    /// The call that the address names.
    named: Memo<Option<String>>,
}

impl Place {
    fn get() -> Self {
        // The route's own copy of the query goes stale when the call and the tab change together.
        let (params, query) = (use_params_map(), use_location().query);
        Self {
            is_history: Memo::new(move |_| query.read().get_str("tab") == Some("decided")),
            cursor: Memo::new(move |_| query.read().get("cursor")),
            named: Memo::new(move |_| params.read().get("id")),
        }
    }

    /// The address of this tab's list from `cursor` on, or of one call in it.
    fn address(self, id: Option<String>, cursor: Option<String>) -> String {
        let tab = self.is_history.get().then(|| "tab=decided".to_owned());
        let cursor = cursor.map(|cursor| format!("cursor={}", leptos_router::location::Url::escape(&cursor)));
        let query = tab.into_iter().chain(cursor).collect::<Vec<_>>().join("&");
        let id = id.map(|id| format!("/{id}")).unwrap_or_default();
        format!("/approvals{id}{}{query}", if query.is_empty() { "" } else { "?" })
    }
}

pub fn approvals() -> AnyView {
    let (place, inbox) = (Place::get(), Live::get().inbox);
    // With no call in the address the first is opened, and stays open while the reader stays here.
    let pinned = StoredValue::new(None::<(String, String)>);
    let fetch = move || {
        inbox.track();
        let here = place.address(place.named.get(), place.cursor.get());
        let kept = pinned.get_value().filter(|(address, _)| *address == here).map(|(_, id)| id);
        let status = if place.is_history.get() { "decided" } else { "pending" };
        let query =
            ApprovalQuery { status: Some(status.into()), cursor: place.cursor.get(), ..Default::default() };
        read_inbox(query, place.named.get().or(kept))
    };
    load(fetch, move |data| page(data, place, pinned))
}

fn page(data: Data<Inbox>, place: Place, pinned: StoredValue<Option<(String, String)>>) -> AnyView {
    let open_id = data.part(|inbox| inbox.open.as_ref().map(|open| open.call.approval.id.to_string()));
    Effect::new(move || {
        data.track();
        let here = untrack(|| place.address(place.named.get(), place.cursor.get()));
        pinned.set_value(open_id.get().map(|id| (here, id)));
    });
    let is_approved = data.part(|inbox| {
        inbox.open.as_ref().is_some_and(|open| open.call.approval.status == ApprovalStatus::Approved)
    });
    Effect::new(move || {
        let poll = is_approved
            .get()
            .then(|| set_interval_with_handle(move || data.reload.notify(), COLLECTION_POLL).ok());
        on_cleanup(move || _ = poll.flatten().map(|poll| poll.clear()));
    });

    let next = data.part(|inbox| {
        let open = inbox.open.as_ref().map(|open| open.call.approval.id);
        let next = inbox.calls.items.iter().find(|call| call.can_decide && Some(call.approval.id) != open)?;
        Some(format!("/approvals/{}", next.approval.id))
    });
    let offered =
        data.part(|inbox| inbox.calls.items.iter().filter(|call| call.can_decide).cloned().collect());
    let selection = Selection::new(offered, open_id);
    let several = move |calls| view! { <Several calls reload=data.reload on_close=move || selection.reviewing.set(None) /> };
    // Keyed, so that a note typed for one call is not left standing for the next.
    let open = data.part(|inbox| inbox.open.iter().cloned().collect());
    let detail = rows(
        open,
        |open| open.call.approval.id.to_string(),
        move |detail| view! { <Detail detail next selection reload=data.reload /> }.into_any(),
    );

    let requests =
        data.part(move |inbox| if place.is_history.get() { Vec::new() } else { inbox.requests.clone() });
    let exceptions = Exceptions::provide(requests, data.reload, None);
    let waiting = Live::get().waiting;
    let (is_named, is_empty) = (move || place.named.read().is_some(), move || open_id.read().is_none());
    let nothing = move || {
        let (title, about) = match place.is_history.get() {
            true => {
                ("Nothing decided yet", "Calls that were approved, denied or left to expire are kept here.")
            }
            false => (
                "Nothing is waiting",
                "A call past a cap that asks a person shows here the moment it is held.",
            ),
        };
        view! { <Card><Empty glyph=Glyph::Inbox title about /></Card> }
    };
    view! {
        <Page title="Approvals" actions=|| view! { <AlertSwitch /> }>
            <Tabs label="Approvals">
                <Tab href="/approvals" current=Signal::derive(move || !place.is_history.get())>
                    {move || format!("Waiting ({})", waiting.get())}
                </Tab>
                <Tab href="/approvals?tab=decided" current=place.is_history>"Decided"</Tab>
            </Tabs>
            {move || (is_empty() && requests.read().is_empty()).then(nothing)}
            <div class="grid items-start gap-4 lg:grid-cols-[20rem_minmax(0,1fr)]" hidden=is_empty>
                <div class="min-w-0" class=("max-lg:hidden", is_named)><CallList data place open_id selection /></div>
                <div class="min-w-0" class=("max-lg:hidden", move || !is_named())>{detail}</div>
            </div>
            // Last, so that a request that comes or goes does not move Approve and Deny.
            {exceptions.card("Requests for exceptions", "Owners ask for another value than the organization’s.")}
        </Page>
        {move || selection.reviewing.get().map(several)}
    }
    .into_any()
}

fn outcome(status: ApprovalStatus) -> (Tone, &'static str) {
    match status {
        ApprovalStatus::Pending => (Tone::Warning, "Waiting"),
        ApprovalStatus::Approved => (Tone::Good, "Approved"),
        ApprovalStatus::Released => (Tone::Good, "Released"),
        ApprovalStatus::Denied => (Tone::Danger, "Denied"),
        ApprovalStatus::Blocked => (Tone::Danger, "Stopped"),
        ApprovalStatus::Expired => (Tone::Neutral, "Expired"),
        ApprovalStatus::Uncollected => (Tone::Neutral, "Never collected"),
    }
}
