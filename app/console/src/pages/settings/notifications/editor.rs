//! The dialog that adds a channel, or changes one.

use capstan_contract::{Channel, ChannelKind, event_label};
use capstan_rules::NoticeEvent;
use leptos::prelude::*;
use serde_json::json;

use crate::calls::notices::save_channel;
use crate::pages::filled;
use crate::task::Task;
use crate::ui::*;

const KINDS: &[(&str, &str)] = &[("slack", "Slack incoming webhook"), ("webhook", "Signed webhook")];

/// `on_saved` gets the signing secret, if there is a new one.
pub fn editor(
    before: Option<Channel>,
    on_saved: Callback<Option<String>>,
    on_close: Callback<()>,
) -> AnyView {
    let (task, is_new) = (Task::default(), before.is_none());
    let has_secret = before.as_ref().is_some_and(|before| before.kind == ChannelKind::Webhook);
    let title = before.as_ref().map_or("Add a channel".into(), |before| format!("Edit {}", before.name));
    let (id, name, kind, events) = match before {
        Some(before) => (Some(before.id.to_string()), before.name, before.kind, before.events),
        None => (None, String::new(), ChannelKind::Slack, NoticeEvent::ALL.to_vec()),
    };
    let [name, kind, url] = [name, kind.as_str().into(), String::new()].map(RwSignal::new);
    let chosen = RwSignal::new(events.iter().map(|event| event.as_str().to_owned()).collect::<Vec<_>>());
    let options: Choices =
        NoticeEvent::ALL.iter().map(|event| (event.as_str().into(), event_label(*event).into())).collect();
    let new_secret = RwSignal::new(false);
    let save = move || {
        let body = json!({
            "name": name.get(), "kind": kind.get(), "url": filled(url), "events": chosen.get(),
            "new_secret": new_secret.get(),
        });
        task.run(save_channel(id.clone(), body), move |secret| on_saved.run(secret));
    };
    let url_hint = match is_new {
        true => "Stored encrypted. Only its host is shown again.",
        false => "Leave it empty to keep the saved URL.",
    };
    view! {
        <Dialog title on_close>
            <Form task on_submit=save>
                <Field label="Name" error=task.error("name")><Input value=name placeholder="On call" /></Field>
                {is_new.then(|| view! { <Field label="Kind"><Select value=kind options=choices(KINDS) /></Field> }.into_any())}
                <Field label="URL" hint=url_hint error=task.error("url")>
                    <Input value=url kind="url" look=Look::Code />
                </Field>
                <Checklist label="Events" options chosen />
                {has_secret.then(|| view! { <Checkbox label="Replace the signing secret" checked=new_secret /> }.into_any())}
                <FormActions task on_cancel=on_close />
            </Form>
        </Dialog>
    }
    .into_any()
}
