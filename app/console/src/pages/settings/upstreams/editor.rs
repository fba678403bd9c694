//! The dialog that adds an upstream, or changes one.

use capstan_contract::{UpstreamKind, UpstreamView};
use leptos::prelude::*;
use serde_json::json;

use crate::calls::upstreams::save_upstream;
use crate::pages::filled;
use crate::task::Task;
use crate::ui::*;

const KINDS: &[(&str, &str)] =
    &[("openai", "OpenAI, or compatible"), ("anthropic", "Anthropic, or compatible"), ("mcp", "MCP server")];

#[component]
pub fn Editor(
    before: Option<UpstreamView>,
    /// Gets the upstream's name.
    on_saved: Callback<String>,
    #[prop(into)] on_close: Callback<()>,
) -> impl IntoView {
    let (task, is_new) = (Task::default(), before.is_none());
    let has_key = before.as_ref().is_some_and(|before| before.has_api_key);
    let title = before.as_ref().map_or("Add an upstream".into(), |before| format!("Edit {}", before.name));
    let (name, kind, url) = match before {
        Some(before) => (before.name, before.kind.as_str(), before.url),
        None => (String::new(), "openai", usual_url("openai").into()),
    };
    let [name, kind, url, key] = [name, kind.into(), url, String::new()].map(RwSignal::new);
    let drops_key = RwSignal::new(false);
    Effect::new(move |earlier: Option<String>| {
        if earlier.is_some_and(|earlier| is_new && *url.read_untracked() == usual_url(&earlier)) {
            url.set(usual_url(&kind.read()).into());
        }
        kind.get()
    });
    let save = move || {
        let (mut body, key) = (json!({ "kind": kind.get(), "url": url.get() }), filled(key));
        if key.is_some() || drops_key.get() {
            body["api_key"] = json!(key);
        }
        task.run(save_upstream(name.get(), body, is_new), move |saved| on_saved.run(saved.name));
    };
    let key_hint = match has_key {
        true => "Leave it empty to keep the saved key. A changed URL or kind needs it again.",
        false => "Stored encrypted, and never shown again. Leave it empty if none is needed.",
    };
    view! {
        <Dialog title on_close>
            <Form task on_submit=save>
                {is_new.then(|| view! {
                    <Field label="Name" hint="Part of the address that agents use, such as openai or github." error=task.error("name")>
                        <Input value=name look=Look::Code />
                    </Field>
                })}
                <Field label="Kind" error=task.error("kind")><Select value=kind options=choices(KINDS) /></Field>
                <Field label="URL" hint="A model provider’s address, or an MCP server’s whole endpoint." error=task.error("url")>
                    <Input value=url kind="url" look=Look::Code placeholder="https://example.com/mcp" />
                </Field>
                <Field label="API key" hint=key_hint error=task.error("api_key")>
                    <Input value=key kind="password" autocomplete="new-password" />
                </Field>
                {has_key.then(|| view! { <Checkbox label="Remove the saved key" checked=drops_key /> })}
                <FormActions task on_cancel=on_close />
            </Form>
        </Dialog>
    }
}

fn usual_url(kind: &str) -> &'static str {
    match UpstreamKind::parse(kind) {
        Some(UpstreamKind::OpenAi) => "https://api.openai.com",
        Some(UpstreamKind::Anthropic) => "https://api.anthropic.com",
        _ => "",
    }
}
