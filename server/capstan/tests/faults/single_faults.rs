//! One fault at a time, where exactly one outcome is right.

use std::time::Duration;

use futures::future::join_all;
use rustix::process::Signal;
use tokio::time::sleep;

use crate::client::Client;
use crate::cluster::{Cluster, NODES};
use crate::history::{Counter, Outcome, Step};
use crate::postgres::Postgres;
use crate::proxy::{Cut, Tampering};
use crate::{until, within_one_hour};

const TWO_DAYS_BEHIND: i64 = -48 * 3600;

/// Runs `story` on a new cluster, and gives what it found.
async fn on_a_cluster<T>(story: impl AsyncFn(&Client) -> T) -> T {
    let postgres = Postgres::create().await;
    within_one_hour(async || {
        let cluster = Cluster::start(&postgres, Tampering::default(), TWO_DAYS_BEHIND).await;
        story(&Client::new(&cluster, true).await).await
    })
    .await
}

async fn refunds(client: &Client<'_>) -> i64 {
    match client.read(1, Counter::Refunds).await {
        Outcome::Seen { used, .. } => used,
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn three_nodes_with_one_cap_of_100_allow_100_though_one_clock_is_wrong() {
    let answers = on_a_cluster(async |client| {
        assert_eq!(client.change(0, Counter::Refunds, Step::Save(100)).await, Outcome::Done);
        join_all((0..150).map(|call| client.call(call, Counter::Refunds))).await
    });
    let answers = answers.await;
    let count = |outcome| answers.iter().filter(|answer| **answer == outcome).count();
    assert_eq!((count(Outcome::Done), count(Outcome::Refused)), (100, 50));
}

#[tokio::test]
async fn the_inbox_is_in_order_of_arrival_though_one_clock_is_wrong() {
    let (held, listed) = on_a_cluster(async |client| {
        let mut held = Vec::new();
        for node in 0..NODES {
            held.push(client.call(node, Counter::Payouts).await);
            // Nodes may disagree by a few milliseconds.
            sleep(Duration::from_millis(100)).await;
        }
        let (inbox, url) = (client.setup.get("/api/approvals?status=pending"), client.cluster.nodes[0].url());
        (held, inbox.send(client.cluster, &url.unwrap()).await.unwrap().1)
    })
    .await;
    let ids = listed["items"].as_array().unwrap().iter().map(|call| call["id"].as_str().unwrap().into());
    assert_eq!(ids.map(Outcome::Held).collect::<Vec<_>>(), held);
}

#[tokio::test]
async fn a_call_whose_commit_is_cut_gets_503_and_with_its_retry_counts_once() {
    let seen = on_a_cluster(async |client| {
        let mut seen = Vec::new();
        for cut in [Cut::BeforeCommit, Cut::AfterCommit] {
            let (action, step) = (client.begin(Counter::Refunds), Step::Take(1));
            let request = client.setup.take(action.counter, step, action.id);
            *client.cluster.tampering.cut.lock().unwrap() = Some(cut);
            for node in [0, 1] {
                seen.push((client.send(node, action, step, &request).await.0, refunds(client).await));
            }
        }
        seen
    });
    let expected =
        [(Outcome::Unavailable, 0), (Outcome::Done, 1), (Outcome::Unavailable, 2), (Outcome::Repeated, 2)];
    assert_eq!(seen.await, expected);
}

#[tokio::test]
async fn a_node_frozen_in_a_save_stalls_no_other_and_then_answers_503() {
    let (saved, shown) = on_a_cluster(async |client| {
        let frozen = &client.cluster.nodes[0];
        let meanwhile = async {
            frozen.proxy.locking.notified().await;
            frozen.signal(Signal::STOP);
            // Its last statement is still on the way to Postgres.
            sleep(Duration::from_millis(300)).await;
            let is_allowed = async || client.call(1, Counter::Refunds).await == Outcome::Done;
            until("another node decides", is_allowed).await;
            frozen.signal(Signal::CONT);
        };
        let ((), saved) = tokio::join!(meanwhile, client.change(0, Counter::Refunds, Step::Save(1000)));
        (saved, client.read(0, Counter::Refunds).await)
    })
    .await;
    assert_eq!(saved, Outcome::Unavailable);
    assert_eq!(shown, Outcome::Seen { used: 1, limit: Some(Counter::Refunds.first_limit()) });
}
