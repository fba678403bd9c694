use capstan_rules::words::{counted, grouped};
use capstan_rules::{self as rules, Approvers, CallCap, CapWindow, Target, Tool, lower_only};
use leptos::prelude::*;

use super::Document;
use crate::ui::*;

pub fn matching(target: &Target, tools: &[String]) -> Vec<String> {
    tools.iter().filter(|name| Tool::parse(name).is_ok_and(|tool| target.matches(&tool))).cloned().collect()
}

/// A cap as a sentence, with what is worth knowing about it. Its children stand to the right.
#[component]
pub fn CapRow(
    cap: Memo<CallCap>,
    document: Document,
    #[prop(optional, into)] meter: Signal<Option<rules::Meter>>,
    /// It is the organization's, shown on an agent's page.
    #[prop(optional)]
    inherited: bool,
    children: Children,
) -> impl IntoView {
    let sentence = move || {
        let cap = cap.get();
        view! {
            "At most " <b>{grouped(cap.limit)}</b> {if cap.limit == 1 { " call to " } else { " calls to " }}
            <Code text=cap.target.to_string() />
            {format!(" {}, then {}", cap.window.phrase(), cap.action.phrase())}
        }
    };
    let matched = Memo::new(move |_| matching(&cap.read().target, &document.tools.read()).len());
    let facts = Signal::derive(move || {
        facts(&cap.read(), meter.read().as_ref(), matched.get(), &document.zone.read())
    });
    let doubts = Memo::new(move |_| {
        let above = document.above.get().filter(|_| !inherited);
        let findings = above.map(|org| lower_only::check_cap(&org, &cap.read())).unwrap_or_default();
        let findings = findings.into_iter().map(|finding| match finding.refuses() {
            true => format!("Superseded. {}", finding.message),
            false => finding.message,
        });
        let uncounted = meter.read().as_ref().map(|meter| meter.uncounted).filter(|calls| *calls > 0);
        let uncounted = uncounted
            .map(|calls| format!("{} went uncounted today, naming no conversation.", counted(calls, "call")));
        findings.chain(uncounted).collect::<Vec<_>>()
    });
    let doubt = |words: String| view! { <Remark tone=Tone::Warning>{words}</Remark> };
    view! {
        <CardRow label=Signal::derive(move || cap.read().sentence())>
            <div>
                <Titled detail=facts>{sentence}</Titled>
                {move || doubts.get().into_iter().map(doubt).collect_view()}
            </div>
            {children()}
        </CardRow>
    }
}

fn facts(cap: &CallCap, meter: Option<&rules::Meter>, matched: usize, zone: &str) -> String {
    let period = if cap.window == CapWindow::Hour { "this hour" } else { "today" };
    let stopped = meter.map(|meter| meter.stopped).filter(|calls| *calls > 0);
    let facts = [
        stopped.map(|calls| format!("{} stopped {period}", counted(calls, "call"))),
        Some(match matched {
            0 => "Matches no tool in use".to_owned(),
            tools => format!("Matches {} in use", counted(tools as i64, "tool")),
        }),
        (cap.window == CapWindow::Day).then(|| format!("Days start at 00:00 {zone}")),
        cap.require_session.then(|| "Refuses calls with no conversation".to_owned()),
        cap.approvers.as_ref().map(|approvers| match approvers {
            Approvers::Admins => "Admins approve".to_owned(),
            Approvers::People(people) => {
                format!(
                    "Approved by {}",
                    people.iter().map(|email| email.as_str()).collect::<Vec<_>>().join(", ")
                )
            }
        }),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}
