//! How a page gets its data: with the server's render at first, then again whenever it may have changed.

use capstan_contract::Problem;
use leptos::{prelude::*, task::spawn_local};
use serde::{Serialize, de::DeserializeOwned};

use crate::calls::{Failure, Reply};
use crate::live::Live;
use crate::pages::ProblemPage;
use crate::ui::{Loading, Toasts};

/// What a page shows. It changes in place, so the page's fields, focus and scroll stay as they are.
pub struct Data<T: 'static> {
    value: RwSignal<T>,
    pub reload: Trigger,
    /// Stops fetching, while the page may be removing the very thing that it shows.
    pub is_held: RwSignal<bool>,
}

impl<T> Clone for Data<T> {
    fn clone(&self) -> Self {
        *self
    }
}
impl<T> Copy for Data<T> {}

impl<T: Send + Sync> Data<T> {
    /// A part of the data, which wakes its readers only when that part changes.
    pub fn part<P: PartialEq + Send + Sync + 'static>(
        self,
        pick: impl Fn(&T) -> P + Send + Sync + 'static,
    ) -> Memo<P> {
        Memo::new(move |_| self.value.with(&pick))
    }

    /// A part of the data as it is now, for a form to start from.
    pub fn peek<P>(self, pick: impl FnOnce(&T) -> P) -> P {
        self.value.with_untracked(pick)
    }

    /// Wakes the caller at every fetch, changed or not.
    pub fn track(self) {
        self.value.track();
    }

    pub fn update(self, change: impl FnOnce(&mut T)) {
        self.value.update(change);
    }
}

/// Fetches again when limits, agents or keys change anywhere, and when a signal that `fetch` reads does.
pub fn load<T, Call>(
    fetch: impl Fn() -> Call + Copy + Send + Sync + 'static,
    page: impl Fn(Data<T>) -> AnyView + Copy + Send + Sync + 'static,
) -> AnyView
where
    T: Clone + Serialize + DeserializeOwned + Send + Sync + 'static,
    Call: Future<Output = Reply<T>> + Send + 'static,
{
    let (live, toasts) = (Live::get(), Toasts::get());
    let first_policy = live.policy.get_untracked();
    let show = move |value| {
        let data =
            Data { value: RwSignal::new(value), reload: Trigger::new(), is_held: RwSignal::new(false) };
        let (asked, shown) = (StoredValue::new(0u32), StoredValue::new(0u32));
        Effect::new(move |ran: Option<()>| {
            data.reload.track();
            let (call, policy) = (fetch(), live.policy.get());
            if data.is_held.get() || (ran.is_none() && policy == first_policy) {
                return;
            }
            *asked.write_value() += 1;
            let turn = asked.get_value();
            spawn_local(async move {
                let reply = call.await;
                // The page may be gone, or a later reply may have overtaken this one.
                if shown.try_get_value().is_some_and(|shown| shown < turn) && !data.is_held.get_untracked() {
                    shown.set_value(turn);
                    reply.map_or_else(
                        |Failure(problem)| not_refreshed(&problem, toasts),
                        |new| data.value.set(new),
                    );
                }
            });
        });
        page(data)
    };
    once(move || untrack(fetch), show)
}

/// Fetches the page again once `call` is answered. A refusal may mean that someone else saved first.
pub async fn reloading<T>(reload: Trigger, call: impl Future<Output = T>) -> T {
    let reply = call.await;
    reload.notify();
    reply
}

/// Draws what `fetch` gives, and leaves it at that.
pub fn once<T, Call>(
    fetch: impl Fn() -> Call + Send + Sync + 'static,
    page: impl Fn(T) -> AnyView + Copy + Send + Sync + 'static,
) -> AnyView
where
    T: Clone + Serialize + DeserializeOwned + Send + Sync + 'static,
    Call: Future<Output = Reply<T>> + Send + 'static,
{
    let reply = Resource::new(|| (), move |()| fetch());
    suspended(Box::new(move || {
        Box::pin(async move {
            match reply.await {
                Ok(value) => untrack(|| page(value)),
                Err(Failure(problem)) => view! { <ProblemPage problem=*problem /> }.into_any(),
            }
        })
    }))
}

type PendingView = std::pin::Pin<Box<dyn Future<Output = AnyView> + Send>>;

/// Not generic, so that the wasm holds one copy of `Suspense` however many pages there are.
fn suspended(page: Box<dyn Fn() -> PendingView + Send + Sync>) -> AnyView {
    view! { <Suspense fallback=Loading>{move || Suspend::new(page())}</Suspense> }.into_any()
}

fn not_refreshed(problem: &Problem, toasts: Toasts) {
    match problem.status {
        // The reader's access has ended. The server knows where to send them.
        401 | 403 | 404 => _ = location().reload(),
        _ => toasts.show(problem.detail.clone()),
    }
}
