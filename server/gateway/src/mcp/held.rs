//! A held call waits for its person, and runs when approved. The wait is part of the reply, so a client
//! that hangs up ends it, and leaves the approval for the same call to collect later.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use capstan_admin::problem_of;
use capstan_rules::{Request, Verdict};
use futures::{FutureExt, StreamExt, future, stream};
use serde_json::{Value, json};
use tokio::sync::broadcast::{self, error::RecvError};
use tokio::time::sleep;

use super::calls::Decided;
use super::reply::{Content, Events, Failure, Reply, event};
use super::{Exchange, relay, session};

const PROGRESS_EVERY: Duration = Duration::from_secs(5);
const MAX_UNREAD_CANCELLATIONS: usize = 1024;

/// A call that is a request's only message. Unless it wants progress, the upstream's status still passes.
pub(super) async fn alone(
    exchange: Arc<Exchange>,
    held: Decided,
    wait_seconds: i64,
    cancellations: Listener,
) -> Result<Reply, Failure> {
    if progress_token(&held).is_some() && exchange.accepts_stream() {
        return Ok(Reply::of(Content::Stream(in_stream(exchange, held, wait_seconds, cancellations))));
    }
    let decided = wait(&exchange, held, wait_seconds, cancellations).await?;
    run_or_refuse(exchange, decided).await
}

pub(super) fn in_stream(
    exchange: Arc<Exchange>,
    held: Decided,
    wait_seconds: i64,
    heard: Listener,
) -> Events {
    let (ids, progress) = (Vec::from_iter(held.message.id.clone()), progress(&held));
    let (over, is_over) = futures::channel::oneshot::channel::<()>();
    let reply = async move {
        let decided = wait(&exchange, held, wait_seconds, heard).await;
        drop(over);
        run_or_refuse(exchange, decided?).await
    };
    let content =
        reply.map(move |reply| reply.map_or_else(|failure| failure.answers_to(&ids), |it| it.content));
    stream::select(progress.take_until(is_over), content.map(Content::into_events).flatten_stream()).boxed()
}

async fn wait(
    exchange: &Exchange,
    mut held: Decided,
    wait_seconds: i64,
    cancellations: Listener,
) -> Result<Decided, Failure> {
    let (Some((request, decision)), admin) = (&mut held.call, &exchange.gateway.admin) else {
        return Ok(held);
    };
    let waiting = Arc::new(Request { wait_seconds, ..request.clone() });
    let answered = admin.engine().see_through(&exchange.sender.caller, waiting, decision.clone());
    tokio::select! {
        biased;
        () = cancellations.until_cancelled(exchange, held.message.id.as_ref()) => {}
        answered = answered => {
            let mut answered = answered.map_err(problem_of)?;
            // A wait that ran out gives back the decision that it began with, whose link is whole.
            if answered.id != decision.id {
                answered.link_to(admin.public_url());
                *decision = answered;
            }
        }
    }
    Ok(held)
}

async fn run_or_refuse(exchange: Arc<Exchange>, decided: Decided) -> Result<Reply, Failure> {
    if decided.is(Verdict::Allow) {
        return relay::send(exchange, vec![decided], false).await;
    }
    Ok(Reply::of(Content::One(decided.refusal(&exchange)?)))
}

fn progress_token(held: &Decided) -> Option<&Value> {
    held.message.call.as_ref()?.progress_token.as_ref()
}

/// At once, and then at intervals. Progress must rise, so it stays small to leave room for the tool's own.
fn progress(held: &Decided) -> Events {
    let link = held.call.as_ref().and_then(|(_, decision)| decision.approval.as_ref());
    let (Some(token), Some(link)) = (progress_token(held).cloned(), link) else {
        return stream::empty().boxed();
    };
    let message = format!("Waiting for a person to approve this call at {}", link.url);
    let pauses = stream::repeat(()).then(|()| sleep(PROGRESS_EVERY));
    let notify = move |((), count): ((), u32)| {
        let params =
            json!({ "progressToken": token, "progress": f64::from(count) / 1e6, "message": message });
        event(json!({ "jsonrpc": "2.0", "method": "notifications/progress", "params": params }).to_string())
    };
    stream::once(future::ready(())).chain(pauses).zip(stream::iter(1..u32::MAX)).map(notify).boxed()
}

/// In the revisions with sessions, a client cancels by a notification and may leave its stream open. A call
/// that it has given up on must not run when it is approved.
#[derive(Clone)]
pub(super) struct Cancellations {
    heard: broadcast::Sender<u64>,
    hasher: RandomState,
}

/// Hears the cancellations since it was made.
pub(super) struct Listener(broadcast::Receiver<u64>);

impl Cancellations {
    pub fn new() -> Self {
        Self { heard: broadcast::Sender::new(MAX_UNREAD_CANCELLATIONS), hasher: RandomState::new() }
    }

    /// With no id, the session's every request.
    pub fn announce(&self, exchange: &Exchange, id: Option<&Value>) {
        // It fails only if nobody is waiting.
        let _ = self.heard.send(self.name(exchange, id));
    }

    pub fn listen(&self) -> Listener {
        Listener(self.heard.subscribe())
    }

    fn name(&self, exchange: &Exchange, id: Option<&Value>) -> u64 {
        let owner = session::owner(&exchange.sender.caller, &exchange.upstream);
        self.hasher.hash_one((owner, exchange.session.as_ref().map(|session| &session.conversation), id))
    }
}

impl Listener {
    async fn until_cancelled(mut self, exchange: &Exchange, id: Option<&Value>) {
        let names = [id, None].map(|id| exchange.cancellations.name(exchange, id));
        loop {
            match self.0.recv().await {
                Ok(name) if names.contains(&name) => return,
                Ok(_) | Err(RecvError::Lagged(_)) => {}
                Err(RecvError::Closed) => future::pending().await,
            }
        }
    }
}
