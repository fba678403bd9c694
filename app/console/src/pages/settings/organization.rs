//! Settings that hold for everyone.

use capstan_contract::{OrgLimitsView, OrgSettings};
use capstan_rules::words::span;
use leptos::prelude::*;
use serde_json::json;

use super::SettingsPage;
use super::setting::{Saving, Setting};
use crate::calls::limits::save_org_limits;
use crate::calls::organization::{read_settings, save_settings};
use crate::load::{Data, load};
use crate::ui::*;

const EXPIRIES: [u32; 8] = [60, 300, 900, 3600, 4 * 3600, 12 * 3600, 24 * 3600, 7 * 24 * 3600];

pub fn organization() -> AnyView {
    load(read_settings, page)
}

fn page(data: Data<(OrgSettings, OrgLimitsView)>) -> AnyView {
    let expiry = data.part(|(settings, _)| settings.approval_ttl_seconds.to_string());
    let zone = data.part(|(_, view)| view.limits.timezone.clone());
    let save_expiry = Callback::new(move |(task, seconds, done): Saving| {
        task.run(
            save_settings(json!({ "approval_ttl_seconds": seconds.parse::<u32>().ok() })),
            move |settings| {
                data.update(|page| page.0 = settings);
                done.run(());
            },
        );
    });
    let save_zone = Callback::new(move |(task, zone, done): Saving| {
        task.run(
            save_org_limits(json!({ "timezone": zone }), data.peek(|(_, view)| view.version)),
            move |view| {
                data.update(|page| page.1 = view);
                done.run(());
            },
        );
    });
    let expiry_control = Callback::new(move |value| {
        let mut lengths =
            [&EXPIRIES[..], &[data.peek(|(settings, _)| settings.approval_ttl_seconds)]].concat();
        lengths.sort_unstable();
        lengths.dedup();
        let options = lengths
            .into_iter()
            .map(|seconds| (seconds.to_string(), span(seconds.into())))
            .collect::<Choices>();
        view! { <Select value options /> }.into_any()
    });
    view! {
        <SettingsPage tab="Organization">
            <Setting title="Approvals" label="Held calls expire after" field="approval_ttl_seconds"
                hint="An approved call has as long again for its agent to collect it."
                saved=expiry words={|seconds| span(seconds.parse().unwrap_or(0))} control=expiry_control on_save=save_expiry />
            <Setting title="Days" label="Time zone" field="timezone"
                hint="Days, weeks and months start at midnight here. An IANA name, such as Europe/Berlin."
                saved=zone words=str::to_owned on_save=save_zone
                control=Callback::new(|value| view! { <Input value /> }.into_any()) />
        </SettingsPage>
    }
    .into_any()
}
