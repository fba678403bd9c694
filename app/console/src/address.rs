//! Addresses with a query, and the filters that a page keeps in its own.

use capstan_rules::Time;
use chrono::SecondsFormat;
use leptos::prelude::*;
use leptos_router::NavigateOptions;
use leptos_router::hooks::{use_location, use_navigate};
use leptos_router::location::Url;
use leptos_router::params::ParamsMap;

/// Empty values are left out.
pub fn with_query(path: &str, query: &[(&str, &str)]) -> String {
    let filled = query.iter().filter(|(_, value)| !value.is_empty());
    let pairs: Vec<_> = filled.map(|(name, value)| format!("{name}={}", Url::escape(value))).collect();
    if pairs.is_empty() { path.to_owned() } else { format!("{path}?{}", pairs.join("&")) }
}

/// One agent's log of calls, or else the organization's.
pub fn activity(agent: Option<&str>, query: &[(&str, &str)]) -> String {
    with_query(&agent.map_or("/activity".into(), |agent| format!("/agents/{agent}/activity")), query)
}

pub fn activity_between(agent: Option<&str>, (from, to): (Time, Time), query: &[(&str, &str)]) -> String {
    let [from, to] = [from, to].map(|time| time.to_rfc3339_opts(SecondsFormat::Secs, true));
    activity(agent, &[query, &[("from", &from), ("to", &to)]].concat())
}

#[derive(Clone, Copy)]
pub struct Filters {
    path: StoredValue<String>,
    names: &'static [&'static str],
    query: Memo<ParamsMap>,
    navigate: Callback<String>,
}

impl Filters {
    pub fn new(names: &'static [&'static str]) -> Self {
        let (location, navigate) = (use_location(), use_navigate());
        let path = StoredValue::new(location.pathname.get_untracked());
        // A page stays on screen while the next one loads, and must not take that one's query.
        let query = Memo::new(move |last: Option<&ParamsMap>| match last {
            Some(last) if *location.pathname.read() != *path.read_value() => last.clone(),
            _ => location.pathname.with(|_| location.query.get()),
        });
        let in_place = || NavigateOptions { scroll: false, ..Default::default() };
        Self { path, names, query, navigate: Callback::new(move |to: String| navigate(&to, in_place())) }
    }

    pub fn get(self, name: &str) -> Option<String> {
        self.query.read().get(name).filter(|value| !value.is_empty())
    }

    /// These filters on `path`, with `changes`. An empty value removes its filter. Paging starts again.
    pub fn at(self, path: &str, changes: &[(&str, &str)]) -> String {
        let query = self.query.read();
        let kept = self.names.iter().filter(|name| changes.iter().all(|(changed, _)| changed != *name));
        let kept = kept.filter_map(|name| Some((*name, query.get_str(name)?)));
        with_query(path, &kept.chain(changes.iter().copied()).collect::<Vec<_>>())
    }

    pub fn with(self, changes: &[(&str, &str)]) -> String {
        self.at(&self.path.read_value(), changes)
    }

    pub fn cleared(self) -> String {
        self.path.get_value()
    }

    pub fn set(self, changes: &[(&str, &str)]) {
        self.navigate.run(self.with(changes));
    }

    /// A control's value, which follows one filter and sets it.
    pub fn field(self, name: &'static str) -> RwSignal<String> {
        let shown = Memo::new(move |_| self.get(name).unwrap_or_default());
        Self::bind(shown, Callback::new(move |value: String| self.set(&[(name, &value)])))
    }

    /// A control's value, which follows `shown` and reports what a person makes of it.
    pub fn bind(shown: Memo<String>, on_change: Callback<String>) -> RwSignal<String> {
        let field = RwSignal::new(shown.get_untracked());
        Effect::watch(move || shown.get(), move |shown, _, _| field.set(shown.clone()), false);
        let report =
            move |value: &String| (*value != shown.get_untracked()).then(|| on_change.run(value.clone()));
        Effect::watch(move || field.get(), move |value, _, _| _ = untrack(|| report(value)), false);
        field
    }
}
