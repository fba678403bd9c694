use capstan_contract::Traffic;
use chrono::TimeDelta;
use leptos::prelude::*;

use crate::credentials::sample_request;
use crate::session::Session;
use crate::ui::*;

#[component]
pub fn TrafficChart(traffic: Memo<Traffic>) -> impl IntoView {
    let bars = Memo::new(move |_| {
        let traffic = traffic.read();
        let bar = |(n, (ran, stopped)): (i64, (&u64, &u64))| Bar {
            start: traffic.from + TimeDelta::seconds(n * i64::from(traffic.step_seconds)),
            ran: *ran as i64,
            stopped: *stopped as i64,
        };
        (0..).zip(traffic.ran.iter().zip(&traffic.stopped)).map(bar).collect::<Vec<_>>()
    });
    view! {
        <Card title="Requests, last 24 hours" actions=move || view! { <Legend bars /> }>
            <BarChart label="Requests that ran and that were stopped, by the quarter hour" bars />
        </Card>
    }
}

/// Stands where the chart will be, until the agent's first call.
#[component]
pub fn FirstCall(id: String) -> impl IntoView {
    let request = sample_request(&Session::get().public_url, "$CAPSTAN_KEY");
    view! {
        <Card title="Waiting for a call" about="This page turns live when one arrives.">
            <CardBody>
                <p>
                    "An agent asks before each tool call. Put one of its "
                    <TextLink href=format!("/agents/{id}/keys")>"keys"</TextLink>
                    " in " <Code text="CAPSTAN_KEY" /> " and try it:"
                </p>
                <CodeBlock label="A first request" text=request />
            </CardBody>
        </Card>
    }
}
