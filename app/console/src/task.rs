//! One change that a person asks for: whether it is under way, and what was wrong with it.

use capstan_contract::Problem;
use leptos::{prelude::*, task::spawn_local};

use crate::calls::{Failure, Reply};

#[derive(Clone, Copy, Default)]
pub struct Task {
    busy: RwSignal<bool>,
    problem: RwSignal<Option<Problem>>,
    /// The fields that show their own errors.
    placed: StoredValue<Vec<&'static str>>,
}

impl Task {
    /// Does nothing while an earlier run is under way, so a double click is one change.
    pub fn run<T: 'static>(
        self,
        call: impl Future<Output = Reply<T>> + 'static,
        done: impl FnOnce(T) + 'static,
    ) {
        if self.busy.get_untracked() {
            return;
        }
        self.busy.set(true);
        self.clear();
        spawn_local(async move {
            let reply = call.await;
            if self.busy.is_disposed() {
                return;
            }
            self.busy.set(false);
            match reply {
                Ok(value) => done(value),
                Err(Failure(problem)) => self.problem.set(Some(*problem)),
            }
        });
    }

    pub fn clear(self) {
        self.problem.set(None);
    }

    pub fn is_busy(self) -> bool {
        self.busy.get()
    }

    /// The server's word on one field, or on any item of it.
    pub fn error(self, field: &'static str) -> Signal<Option<String>> {
        self.placed.write_value().push(field);
        Signal::derive(move || {
            let problem = self.problem.read();
            let error = problem.as_ref()?.errors.iter().find(|error| root(&error.field) == field)?;
            Some(error.message.clone())
        })
    }

    pub fn unplaced_error(self) -> Option<String> {
        let problem = self.problem.get()?;
        if problem.errors.is_empty() {
            return Some(problem.detail);
        }
        let placed = self.placed.read_value();
        problem
            .errors
            .into_iter()
            .find(|error| !placed.contains(&root(&error.field)))
            .map(|error| error.message)
    }
}

fn root(path: &str) -> &str {
    path.split(['[', '.']).next().unwrap_or(path)
}
