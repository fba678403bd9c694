//! How long records are kept. A change that deletes something says what, and asks first.

use capstan_rules::retention::*;
use capstan_rules::words::counted;
use leptos::prelude::*;
use serde_json::{Value, json};

use super::setting::{Saving, Setting};
use crate::calls::organization::{Settings, save_retention};
use crate::load::Data;
use crate::task::Task;
use crate::ui::*;

const USUAL_DAYS: &[i32] = &[1, 7, 14, 30, 60, 90, 180, 365, 730, 1825, MOST_DAYS];
const FOR_EVER: &str = "ever";

type Read = fn(&Retention) -> Option<i32>;

pub fn cards(data: Data<Settings>) -> AnyView {
    // A change, what it deletes, and what to do once it is saved.
    let asked = RwSignal::new(None::<(Value, String, Callback<()>)>);
    let save = move |task: Task, body: Value, is_sure, done: Callback<()>| {
        task.run(save_retention(body.clone(), is_sure), move |outcome| match outcome {
            Err(deletes) => asked.set(Some((body, deletes, done))),
            Ok(kept) => {
                data.update(|page| page.2 = kept);
                done.run(());
                asked.set(None);
            }
        });
    };
    let period = move |title, label, hint, field: &'static str, read: Read, fewest: i32| {
        let text = |days: Option<i32>| days.map_or(FOR_EVER.into(), |days| days.to_string());
        let control = Callback::new(move |value| {
            let saved = data.peek(|page| read(&page.2.0));
            let offered = |days: &i32| USUAL_DAYS.contains(days) || saved == Some(*days);
            let days = (fewest..=MOST_DAYS).filter(offered).map(Some).chain([None]);
            let options: Choices = days.map(text).map(|text| (text.clone(), words(&text))).collect();
            view! { <Select value options /> }.into_any()
        });
        let on_save = Callback::new(move |(task, days, done): Saving| {
            save(task, json!({ field: days.parse::<i32>().ok() }), false, done)
        });
        let saved = data.part(move |page| text(read(&page.2.0)));
        view! { <Setting title label hint field saved words control on_save /> }.into_any()
    };
    let (beginning, confirming, nothing) = (Task::default(), Task::default(), Callback::new(|()| ()));
    let warning = data.part(|page| page.2.1.clone());
    let waiting = move || {
        let begin = move || save(beginning, json!({ "begin_now": true }), false, nothing);
        let warning = warning.get()?;
        let notice = view! {
            <Notice tone=Tone::Warning>{warning}</Notice>
            <Inline><Button on_click=begin>"Begin deleting now"</Button></Inline>
            <TaskError task=beginning />
        };
        Some(notice.into_any())
    };
    let confirm = move || {
        let (body, consequence, done) = asked.get()?;
        let dialog = view! {
            <Confirm title="Delete old records?" verb="Save and delete" task=confirming consequence
                on_confirm=move || save(confirming, body.clone(), true, done) on_close=move || asked.set(None) />
        };
        Some(dialog.into_any())
    };
    let cards = vec![
        period(
            "Retention of calls",
            "Keep call records for",
            "Activity and replays read them. No limit’s count depends on them.",
            "call_days",
            |kept| kept.call_days,
            FEWEST_CALL_DAYS,
        ),
        period(
            "Retention of arguments",
            "Keep held arguments for",
            "From a held call’s deadline. One that still waits keeps its arguments.",
            "argument_days",
            |kept| kept.argument_days,
            FEWEST_ARGUMENT_DAYS,
        ),
        period(
            "Retention of totals",
            "Keep daily totals for",
            "Usage reports read them, also when the call records are gone.",
            "rollup_days",
            |kept| kept.rollup_days,
            FEWEST_ROLLUP_DAYS,
        ),
        period(
            "Retention of the audit",
            "Keep audit entries for",
            "An earlier version can be restored for as long as its entry is kept.",
            "audit_days",
            |kept| kept.audit_days,
            FEWEST_AUDIT_DAYS,
        ),
    ];
    view! { {waiting}{cards}{confirm} }.into_any()
}

fn words(days: &str) -> String {
    days.parse().map_or("Ever".into(), |days| counted(days, "day"))
}
