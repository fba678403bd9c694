use capstan_contract::Traffic;
use capstan_rules::Unit;
use chrono::TimeDelta;
use leptos::prelude::*;

use crate::address::activity_between;
use crate::credentials::sample_request;
use crate::pages::plots::{RAN, STOPPED};
use crate::session::Session;
use crate::ui::*;

#[component]
pub fn TrafficChart(id: String, traffic: Memo<Traffic>) -> impl IntoView {
    let plot = Memo::new(move |_| {
        let traffic = traffic.read();
        let start_of = |n: i64| traffic.from + TimeDelta::seconds(n * i64::from(traffic.step_seconds));
        let bar = |(n, (ran, stopped)): (i64, (&u64, &u64))| Bar {
            start: start_of(n),
            end: start_of(n + 1),
            date: None,
            parts: [*ran as i64, *stopped as i64, 0],
        };
        let bars = (0..).zip(traffic.ran.iter().zip(&traffic.stopped)).map(bar).collect();
        Plot { unit: Unit::Calls, series: &[RAN, STOPPED], bars, limit: None, is_running_total: false }
    });
    let calls = Callback::new(move |between| activity_between(Some(&id), between, &[]));
    view! { <BarChart title="Requests, last 24 hours" plot calls /> }
}

/// Stands where the chart will be, until the agent's first call.
#[component]
pub fn FirstCall(id: String) -> impl IntoView {
    let request = sample_request(&Session::get().public_url, "$CAPSTAN_KEY");
    let (keys, connect) = (format!("/agents/{id}/keys"), format!("/agents/{id}/connect"));
    view! {
        <Card title="Waiting for a call" about="This page turns live when one arrives.">
            <CardBody>
                <p>
                    "An agent asks before each tool call. Put one of its "
                    <TextLink href=keys>"keys"</TextLink>
                    " in " <Code text="CAPSTAN_KEY" /> " and try it:"
                </p>
                <CodeBlock label="A first request" text=request />
                <Hint>
                    "Or change only a base URL: see " <TextLink href=connect>"the other ways in"</TextLink> "."
                </Hint>
            </CardBody>
        </Card>
    }
}
