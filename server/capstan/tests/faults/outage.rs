//! The outage table, row by row, on the built program.

use std::time::{Duration, Instant};

use futures::future::join_all;

use crate::client::Client;
use crate::cluster::Cluster;
use crate::history::{Counter, Outcome, Step};
use crate::postgres::Postgres;
use crate::proxy::{Line, Tampering};
use crate::setup::Request;
use crate::until;

const ALLOWED: Outcome = Outcome::Degraded { allowed: true };

/// Asks for every row at once. A busy machine only adds time, so the best of three rounds must be quick.
async fn follows_the_table(client: &Client<'_>, quotas: Outcome) {
    let table = [
        (Counter::Rate, ALLOWED),
        (Counter::Gate(0), ALLOWED),
        (Counter::Storage(0), quotas),
        (Counter::Refunds, Outcome::Unavailable),
        (Counter::Tokens, Outcome::Unavailable),
        (Counter::Payouts, Outcome::Unavailable),
        (Counter::Searches, ALLOWED),
        (Counter::Reported, Outcome::Unavailable),
    ];
    let stranger =
        Request { token: "key_unknown".into(), ..client.setup.take(Counter::Rate, Step::Take(1), 0) };
    for _ in 0..3 {
        let began = Instant::now();
        let (answers, (for_stranger, _), for_admin) = tokio::join!(
            join_all(table.iter().map(async |(counter, _)| (*counter, client.call(0, *counter).await))),
            client.send(0, client.begin(Counter::Rate), Step::Take(1), &stranger),
            client.read(0, Counter::Refunds),
        );
        assert_eq!(answers, table);
        assert_eq!([for_stranger, for_admin], [Outcome::Unavailable, Outcome::Unavailable]);
        if began.elapsed() < Duration::from_secs(2) {
            return;
        }
    }
    panic!("the answers took over two seconds");
}

async fn recovers(client: &Client<'_>) {
    until("the node decides again", async || client.call(0, Counter::Refunds).await == Outcome::Done).await;
    let events = client.cluster.nodes[0].said().matches("quota.store_degraded").count();
    assert!((1..=1 + client.now().as_secs() / 10).contains(&(events as u64)), "it was logged {events} times");
}

#[tokio::test]
async fn with_postgres_down_or_silent_each_row_is_answered_within_two_seconds_and_recovers() {
    let mut postgres = Postgres::create().await;

    let cluster = Cluster::start(&postgres, Tampering::default(), 0).await;
    let client = Client::new(&cluster, true).await;
    postgres.crash().await;
    follows_the_table(&client, ALLOWED).await;
    postgres.start().await;
    recovers(&client).await;
    drop(cluster);

    let cluster = Cluster::start(&postgres, Tampering::default(), 0).await;
    let (client, line) = (Client::new(&cluster, false).await, &cluster.nodes[0].proxy.line);
    line.send_replace(Line::Silent);
    follows_the_table(&client, Outcome::Unavailable).await;
    line.send_replace(Line::Up);
    recovers(&client).await;
}
