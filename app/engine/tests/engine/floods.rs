//! What a flood does to everyone else.

use capstan_engine::{Error, Holder, Places};
use capstan_rules::{Caller, Request};
use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use serde_json::json;
use sqlx::PgPool;

use crate::cluster::*;

/// Those that were not shed. The test's runtime has one thread, so all queue before the writer wakes.
fn flood<'a>(cluster: &'a Cluster, caller: &'a Caller, times: usize) -> Vec<BoxFuture<'a, bool>> {
    let request = Request::read(&json!({ "tool": "a" })).unwrap();
    let ask = |_| {
        let decided = cluster.nodes[0].authorize(caller, request.clone());
        let mut allowed = decided.map(|decided| !matches!(decided, Err(Error::Overloaded))).boxed();
        (&mut allowed).now_or_never().is_none().then_some(allowed)
    };
    (0..times).filter_map(ask).collect()
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn behind_the_floods_of_many_agents_a_quiet_one_is_in_the_next_batch(pool: PgPool) {
    let cluster = Cluster::start(pool, json!({})).await;
    let mut loud = Vec::new();
    for number in 0..9 {
        loud.push(cluster.new_key(&format!("loud-{number}"), None).await);
    }
    let mut floods: Vec<_> = loud.iter().flat_map(|caller| flood(&cluster, caller, 2100)).collect();
    assert_eq!(floods.len(), 6 * 2048 + 3 * 128);

    assert!(flood(&cluster, &cluster.caller, 1).pop().unwrap().await);
    let answered = floods.iter_mut().filter_map(|ask| ask.now_or_never()).count();
    assert!(answered < 512, "{answered} of the flood went first");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_keys_allowance_outlasts_another_nodes_write_and_a_refused_name_leaves_no_row(pool: PgPool) {
    let cluster = Cluster::start(pool, json!({})).await;
    for hundred in 0..20 {
        let calls = (0..100).map(|number| cluster.code(0, json!({ "tool": format!("t{hundred}-{number}") })));
        assert!(join_all(calls).await.iter().all(|code| *code == "allow"));
    }
    assert_eq!(cluster.code(1, json!({ "tool": "t0-0" })).await, "allow");
    assert_eq!(cluster.code(0, json!({ "tool": "another" })).await, "CREATION_RATE_LIMIT");
    assert_eq!(cluster.code(0, json!({ "tool": "t0-0" })).await, "allow");
    assert_eq!(cluster.number("SELECT count(*) FROM calls WHERE name = 'another'").await, 0);
    cluster.wait(1);
    assert_eq!(cluster.code(0, json!({ "tool": "another" })).await, "allow");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn unknown_keys_get_at_most_a_hundred_checks_a_second(pool: PgPool) {
    let cluster = Cluster::start(pool, json!({})).await;
    let began = std::time::Instant::now();
    for _ in 0..21 {
        let guesses = join_all((0..50).map(|_| cluster.nodes[0].identify("key_unknown"))).await;
        assert!(guesses.iter().all(|guess| matches!(guess, Ok(None))));
    }
    assert!((200..10_000).contains(&began.elapsed().as_millis()), "{:?}", began.elapsed());
}

#[test]
fn a_holder_passes_its_share_only_with_one_seat() {
    let (places, holder) = (Places::new(1000, 100), || Holder::Agent(support()));
    let mut first = places.take(holder(), 10).unwrap();
    let second = places.take(holder(), 10).unwrap();
    assert!(first.widen(90) && !first.widen(91) && places.take(holder(), 1).is_none());
    drop(second);
    assert!(first.widen(200) && !first.widen(800));
}
