use capstan_rules::words::counted;
use capstan_rules::{self as rules, Source};
use leptos::prelude::*;

use super::limit::Sentence;
use super::{Document, Exceptions, Limit, Place, STOPPED_CALLS, budget, cap, gate};
use crate::ui::*;

/// A limit as a sentence, with what is worth knowing about it. Its children stand to the right.
#[component]
pub fn LimitRow(
    limit: Memo<Limit>,
    source: Source,
    document: Document,
    meter: Signal<Option<rules::Meter>>,
    children: Children,
) -> impl IntoView {
    let exceptions = Exceptions::get();
    let sentence = Memo::new(move |_| {
        let limit = limit.read();
        let is_excepted = |kind| document.is_agents() && exceptions.covers(kind, limit.id().as_str());
        limit.sentence(source == Source::Agent || limit.family().meter_kind().is_some_and(is_excepted))
    });
    let words = move || {
        let Sentence { size, middle, name, end } = sentence.get();
        view! { "At most " <b>{size}</b> {middle} {name.map(|text| view! { <Code text /> })} {end} }
    };
    let matched = Memo::new(move |_| match &*limit.read() {
        Limit::Cap(cap) => cap::matching(&cap.target, &document.tools.read()).len(),
        _ => 0,
    });
    let facts = Signal::derive(move || {
        let (meter, zone) = (meter.read(), document.zone.read());
        let facts = match &*limit.read() {
            Limit::Cap(cap) => cap::facts(cap, matched.get(), &zone),
            Limit::Budget(budget) => budget::facts(budget, &zone),
            Limit::Gate(gate) => gate::facts(gate),
        };
        let stopped = meter.as_ref().and_then(|meter| limit.read().stopped(meter.stopped));
        stopped.into_iter().chain(facts.into_iter().flatten()).collect::<Vec<_>>().join(" · ")
    });
    let doubts = Memo::new(move |_| {
        let above = document.above.get().filter(|_| source == Source::Agent);
        let findings = above.map(|org| limit.read().findings(&org)).unwrap_or_default();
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
    let first = limit.get_untracked();
    let place =
        first.family().meter_kind().map(|kind| Place { kind, source: Some(source), id: first.id().as_str() });
    let marked = place.map(Place::is_marked).unwrap_or_default();
    let calls = place.map(|place| place.stopped_calls(document.agent.read_untracked().as_deref(), None));
    let observes = Memo::new(move |_| limit.read().observes());
    let title = move || {
        let link = calls.clone().map(|calls| match observes.get() {
            true => ("Calls it would have stopped", calls + "&decision=observed"),
            false => (STOPPED_CALLS, calls),
        });
        view! { <Titled detail=facts link>{words}</Titled> }.into_any()
    };
    view! {
        <CardRow marked label=Signal::derive(move || sentence.read().text())>
            <div>
                {title}
                {move || doubts.get().into_iter().map(doubt).collect_view()}
            </div>
            {children()}
        </CardRow>
    }
}
