use futures::future::join_all;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use sqlx::PgPool;

use crate::program::{Capstan, eventually};

#[sqlx::test(migrations = false)]
async fn a_thousand_calls_at_once_through_two_processes_against_a_cap_of_100_allow_exactly_100(pool: PgPool) {
    // Each call holds a connection of its own.
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.current.map(|soft| soft.max(4096)), ..files })
        .unwrap();
    let capstan = Capstan::on(&pool);
    let (first, second) = tokio::join!(capstan.serve(""), capstan.serve(""));
    let token = capstan.admin_token().await;
    let key = first.agent_with_refund_cap(&token, 100, "block").await;

    let calls = [&first, &second].into_iter().cycle().take(1000).map(|node| node.refund(&key, 0));
    let answers = join_all(calls).await;

    let count = |answer| answers.iter().filter(|given| *given == answer).count();
    assert_eq!((count("allow"), count("CALL_CAP_EXCEEDED")), (100, 900));
    for node in [first, second] {
        assert_eq!(node.get(&token, "/api/agents/support/limits").await["effective"][0]["used"], 100);
    }
}

#[sqlx::test(migrations = false)]
async fn an_approval_on_one_process_releases_a_caller_waiting_on_another(pool: PgPool) {
    let capstan = Capstan::on(&pool);
    let token = capstan.admin_token().await;
    let (first, second) = tokio::join!(capstan.serve(""), capstan.serve(""));
    let key = first.agent_with_refund_cap(&token, 0, "ask").await;

    let approve = async {
        eventually(async || !first.waiting_calls(&token).await.is_empty()).await;
        first.approve(&token, &first.waiting_calls(&token).await[0]).await;
    };
    let (answer, ()) = tokio::join!(second.refund(&key, 100), approve);

    assert_eq!(answer, "allow");
    assert_eq!(first.refund(&key, 0).await, "CALL_CAP_ASK");
}
