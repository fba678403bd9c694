use capstan_contract::UsageSeries;
use capstan_rules::window::Period;
use capstan_rules::{BudgetUnit, Time};
use leptos::prelude::*;

use super::Scope;
use crate::address::activity_between;
use crate::calls::reports::BudgetCourse;
use crate::clock::Clock;
use crate::limits::outlook;
use crate::pages::plots;
use crate::rows::rows;
use crate::ui::*;

fn calls(Scope { agent, filters }: Scope) -> Callback<(Time, Time), String> {
    Callback::new(move |between| {
        let tenant = filters.get("tenant").unwrap_or_default();
        activity_between(agent.read_value().as_deref(), between, &[("tenant", &tenant)])
    })
}

#[component]
pub fn Charts(series: Memo<UsageSeries>, budgets: Memo<Vec<BudgetCourse>>, scope: Scope) -> impl IntoView {
    let consumed = move |unit: BudgetUnit| {
        Memo::new(move |_| {
            let (series, budgets) = (series.read(), budgets.read());
            let of_each_bar = budgets
                .iter()
                .find(|course| course.budget.unit == unit && course.budget.window == series.step);
            Plot {
                limit: of_each_bar.map(|course| (course.meter.limit, series.step.phrase())),
                ..plots::consumed(&series, unit)
            }
        })
    };
    let calls = calls(scope);
    view! {
        <Halves>
            <BarChart title="Spend" plot=consumed(BudgetUnit::Dollars) calls />
            <BarChart title="Tokens" plot=consumed(BudgetUnit::Tokens) calls />
            <BarChart title="Requests" plot=Memo::new(move |_| plots::outcomes(&series.read())) calls />
            <Budgets budgets calls />
        </Halves>
    }
}

/// The fullest dollar budget and token budget, each over its own current window.
#[component]
fn Budgets(budgets: Memo<Vec<BudgetCourse>>, calls: Callback<(Time, Time), String>) -> impl IntoView {
    let clock = Clock::get();
    let chart = move |course: Memo<BudgetCourse>| {
        let budget = course.get_untracked().budget;
        let title = match (budget.unit, budget.window) {
            (BudgetUnit::Dollars, Period::Month) => "This month’s dollar budget",
            (BudgetUnit::Dollars, Period::Week) => "This week’s dollar budget",
            (BudgetUnit::Dollars, _) => "Today’s dollar budget",
            (BudgetUnit::Tokens, Period::Month) => "This month’s token budget",
            (BudgetUnit::Tokens, Period::Week) => "This week’s token budget",
            (BudgetUnit::Tokens, _) => "Today’s token budget",
        };
        let plot = Memo::new(move |_| {
            let course = course.read();
            plots::course(
                plots::consumed(&course.series, budget.unit),
                &course.meter,
                untrack(|| clock.now()),
            )
        });
        let caption = Signal::derive(move || {
            let meter = &course.read().meter;
            format!("{} used. {}", meter.unit.show(meter.used), outlook(meter, clock).unwrap_or_default())
        });
        view! { <BarChart title plot caption calls /> }.into_any()
    };
    let key_of =
        |course: &BudgetCourse| [course.budget.unit.as_str(), course.budget.window.as_str()].concat();
    rows(budgets, key_of, chart)
}
