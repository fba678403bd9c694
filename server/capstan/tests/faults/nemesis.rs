//! The faults. Every run has each kind, in an order that its seed gives.

use std::time::Duration;

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rustix::process::Signal;
use tokio::time::{sleep, timeout};

use crate::client::Client;
use crate::cluster::NODES;
use crate::coverage::{is_degraded, is_unanswered};
use crate::node::Node;
use crate::postgres::Postgres;
use crate::proxy::{Cut, Line};
use crate::until;

const ACTIONS_BETWEEN: u32 = 12;

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Kill(usize),
    /// A node that is frozen for over a second loses the ledger's lock.
    Freeze(usize, Duration),
    /// The node's connections close, while the others go on.
    Sever(usize),
    Cut(Cut),
    CrashPostgres,
}

pub fn plan(random: &mut StdRng) -> Vec<Fault> {
    let frozen_for = Duration::from_millis(random.random_range(300..1500));
    let [killed, frozen, severed] = std::array::from_fn(|_| random.random_range(0..NODES));
    let mut faults = vec![
        Fault::Kill(killed),
        Fault::Freeze(frozen, frozen_for),
        Fault::Sever(severed),
        Fault::CrashPostgres,
    ];
    faults.extend([Cut::BeforeCommit, Cut::AfterCommit].repeat(3).into_iter().map(Fault::Cut));
    faults.shuffle(random);
    faults
}

pub async fn strike(fault: Fault, client: &Client<'_>, postgres: &mut Postgres) {
    let due = client.progress() + ACTIONS_BETWEEN;
    until("the clients go on", async || client.progress() >= due).await;
    let cluster = client.cluster;
    match fault {
        Fault::Kill(node) => {
            let node = while_it_locks(&cluster.nodes[node]).await;
            node.kill();
            node.start().await;
        }
        Fault::Freeze(node, frozen_for) => {
            let node = while_it_locks(&cluster.nodes[node]).await;
            node.signal(Signal::STOP);
            sleep(frozen_for).await;
            node.signal(Signal::CONT);
        }
        Fault::Sever(node) => {
            let line = &while_it_locks(&cluster.nodes[node]).await.proxy.line;
            line.send_replace(Line::Severed);
            sleep(Duration::from_millis(250)).await;
            line.send_replace(Line::Up);
        }
        Fault::Cut(cut) => {
            *cluster.tampering.cut.lock().unwrap() = Some(cut);
            until("a commit is cut", async || cluster.tampering.cut.lock().unwrap().is_none()).await;
        }
        Fault::CrashPostgres => {
            postgres.crash().await;
            let (from, degraded, unanswered) =
                (client.now(), client.count(is_degraded), client.count(is_unanswered));
            let is_felt =
                || client.count(is_degraded) >= degraded + 3 && client.count(is_unanswered) >= unanswered + 6;
            until("the outage is felt", async || is_felt()).await;
            client.history.borrow_mut().outages.push((from, client.now()));
            postgres.start().await;
        }
    }
}

/// Waits a little for the worst moment. A node with no traffic is struck anyway.
async fn while_it_locks(node: &Node) -> &Node {
    let _ = timeout(Duration::from_millis(300), node.proxy.locking.notified()).await;
    node
}
