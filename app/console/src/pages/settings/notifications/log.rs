//! What became of the newest notices.

use capstan_contract::{Delivery, DeliveryStatus};
use leptos::prelude::*;

use crate::calls::notices::Notifications;
use crate::load::Data;
use crate::ui::*;

pub fn log(data: Data<Notifications>) -> AnyView {
    let lines = move || {
        data.track();
        match data.peek(|(_, log)| log.clone()) {
            log if log.is_empty() => {
                view! { <CardRow><Hint>"Nothing has been sent yet."</Hint></CardRow> }.into_any()
            }
            log => log.into_iter().map(line).collect_view().into_any(),
        }
    };
    let refresh = move || view! { <Button on_click=move || data.reload.notify()>"Refresh"</Button> };
    view! { <Card title="Delivery log" about="The newest 50." actions=refresh>{lines}</Card> }.into_any()
}

fn line(Delivery { channel, at, text, status, outcome, .. }: Delivery) -> AnyView {
    let (tone, words) = match status {
        DeliveryStatus::Waiting => (Tone::Warning, "Waiting"),
        DeliveryStatus::Delivered => (Tone::Good, "Delivered"),
        DeliveryStatus::Failed => (Tone::Danger, "Given up"),
    };
    view! {
        <CardRow>
            <div class="flex min-w-0 flex-col gap-1">
                <p class="wrap-anywhere">{text}</p>
                <Hint><Badge tone>{words}</Badge>" "<Since at />{format!(" · {channel} · {outcome}")}</Hint>
            </div>
        </CardRow>
    }
    .into_any()
}
