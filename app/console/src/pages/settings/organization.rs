//! Settings that hold for everyone.

use capstan_contract::OrgSettings;
use capstan_rules::typed::parse_count;
use capstan_rules::words::{grouped, span};
use leptos::prelude::*;
use serde_json::json;

use super::SettingsPage;
use super::setting::{Saving, Setting};
use crate::calls::limits::save_org_limits;
use crate::calls::organization::{Settings, read_settings, save_settings};
use crate::load::{Data, load};
use crate::ui::*;

const EXPIRIES: &[u32] = &[60, 300, 900, 3600, 4 * 3600, 12 * 3600, 24 * 3600, 7 * 24 * 3600];
const WAITS: &[u32] = &[0, 10, 30, 50, 120, 300];
const SILENCES: &[u32] = &[10, 30, 60, 120, 300, 600, 1800, 3600];
const OUTPUT: &str = "default_max_output_tokens";

type Read = fn(&OrgSettings) -> u32;

pub fn organization() -> AnyView {
    load(read_settings, page)
}

fn page(data: Data<Settings>) -> AnyView {
    let zone = data.part(|(_, view, _)| view.limits.timezone.clone());
    let save_zone = Callback::new(move |(task, zone, done): Saving| {
        task.run(
            save_org_limits(json!({ "timezone": zone }), data.peek(|(_, view, _)| view.version)),
            move |view| {
                data.update(|page| page.1 = view);
                done.run(());
            },
        );
    });
    let time = move |title, label, hint, field, read: Read, usual: &'static [u32]| {
        let control = Callback::new(move |value| {
            let mut lengths = [usual, &[data.peek(|(settings, ..)| read(settings))]].concat();
            lengths.sort_unstable();
            lengths.dedup();
            let options: Choices =
                lengths.iter().map(u32::to_string).map(|text| (text.clone(), length(&text))).collect();
            view! { <Select value options /> }.into_any()
        });
        let saved = data.part(move |(settings, ..)| read(settings).to_string());
        view! { <Setting title label hint field saved words=length control on_save=saving(data, field) /> }
            .into_any()
    };
    let output = data.part(|(settings, ..)| grouped(settings.default_max_output_tokens.into()));
    view! {
        <SettingsPage tab="Organization">
            {time("Approvals", "Held calls expire after", "An approved call has as long again for its agent to collect it.",
                "approval_ttl_seconds", |settings| settings.approval_ttl_seconds, EXPIRIES)}
            <Setting title="Days" label="Time zone" field="timezone"
                hint="Days, weeks and months start at midnight here. An IANA name, such as Europe/Berlin."
                saved=zone words=str::to_owned on_save=save_zone
                control=Callback::new(|value| view! { <Input value /> }.into_any()) />
            {time("Held calls at the gateway", "Keep the request open for",
                "If nobody has answered by then, the agent gets the approval’s link, and the same call collects it later.",
                "gateway_wait_seconds", |settings| settings.gateway_wait_seconds, WAITS)}
            <Setting title="Model requests" label="Output tokens to reserve" field=OUTPUT
                hint="Set aside from budgets while a request that names no maximum runs. It does not shorten the reply."
                saved=output words=str::to_owned mistake={|text| parse_count(text).err()} on_save=saving(data, OUTPUT)
                control=Callback::new(|value| view! { <Input value look=Look::Amount /> }.into_any()) />
            {time("Upstream timeout", "Give up after a silence of",
                "Before an upstream’s reply begins, or between two parts of a stream.",
                "upstream_timeout_seconds", |settings| settings.upstream_timeout_seconds, SILENCES)}
            {super::retention::cards(data)}
            {super::limits_file::card(data.reload)}
        </SettingsPage>
    }
    .into_any()
}

fn saving(data: Data<Settings>, field: &'static str) -> Callback<Saving> {
    Callback::new(move |(task, number, done): Saving| {
        task.run(save_settings(json!({ field: parse_count(&number).ok() })), move |settings| {
            data.update(|page| page.0 = settings);
            done.run(());
        });
    })
}

fn length(seconds: &str) -> String {
    match seconds.parse().unwrap_or(0) {
        0 => "No time at all".into(),
        seconds => span(seconds),
    }
}
