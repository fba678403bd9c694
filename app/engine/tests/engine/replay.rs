//! A replay must give what the live rules give, had the limit been saved when its seven days began.

use std::collections::BTreeMap;

use capstan_rules::memory::Memory;
use capstan_rules::replay::{Audience, Draft, Outcome, Record, Replay, Summary};
use capstan_rules::*;
use chrono::TimeDelta;
use futures::future::join_all;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use sqlx::PgPool;
use uuid::Uuid;

use crate::cluster::*;

/// Kathmandu's midnight, and so the start of the replay, is within an hour.
const ZONE: &str = "Asia/Kathmandu";
const END: &str = "2027-03-18T12:00:00Z";

#[derive(Clone)]
enum Step {
    Ask(Request),
    /// With the decision that it settles, if any.
    Report(Option<Uuid>, UsageReport),
}

struct Happened {
    at: Time,
    caller: Caller,
    step: Step,
    id: Uuid,
}

struct Verdicts(BTreeMap<Uuid, bool>);

impl Audience for Verdicts {
    fn hear(&mut self, record: &Record, outcome: Outcome) {
        self.0.insert(record.id, outcome.stopped == 0);
    }
}

/// The checkpoints of a new action, last first.
fn action(random: &mut StdRng) -> Vec<Step> {
    let (proposed_as, tool) =
        *[("s/a", "s/a"), ("a", "s/a"), ("s_a", "mcp__s__a"), ("s/b", "s/b"), ("t/a", "t/a")]
            .choose(random)
            .unwrap();
    let stages =
        [&["run"][..], &["proposed", "run"], &["proposed", "hook", "run"], &["hook", "run"], &["proposed"]];
    let (session, arguments) =
        ([Some("x"), Some("y"), None].choose(random).unwrap(), random.random_range(0..2));
    let step = |stage: &&str| {
        let tool = if *stage == "proposed" { proposed_as } else { tool };
        let body =
            json!({ "tool": tool, "stage": stage, "session_id": session, "arguments": { "n": arguments } });
        let mut request = Request::read(&body).unwrap();
        if let Ask::Tool(call) = &mut request.ask {
            call.in_reply = call.stage == Stage::Proposed;
        }
        Step::Ask(request)
    };
    stages.choose(random).unwrap().iter().rev().map(step).collect()
}

fn report(settles: Option<Uuid>, tokens: i64) -> Step {
    Step::Report(
        settles,
        UsageReport::read(&json!({ "id": settles, "model": "m", "output_tokens": tokens })).unwrap(),
    )
}

/// Eight days of traffic under no limit. What is sent together shares a batch, and many batches share a time.
async fn unrestricted_traffic(cluster: &Cluster) -> Vec<Happened> {
    let person = Some("admin@example.com");
    let callers = [
        cluster.caller.clone(),
        cluster.new_key("support", person).await,
        cluster.new_key("other", person).await,
    ];
    let (mut random, mut history) = (StdRng::seed_from_u64(6), Vec::new());
    let mut under_way: Vec<(Caller, Vec<Step>)> = Vec::new();
    // Bursts begin just before the span and its windows do, so that actions straddle them.
    for burst in ["10T15:00", "11T17:57", "11T18:12", "12T09:58", "14T18:12", "17T18:12", "18T07:00"] {
        let start: Time = format!("2027-03-{burst}:00Z").parse().unwrap();
        cluster.clock.advance((start - cluster.clock.now()).max(TimeDelta::zero()));
        for _ in 0..40 {
            let (mut batch, at) = (Vec::new(), cluster.clock.now());
            for _ in 0..random.random_range(1..6) {
                let caller = callers.choose(&mut random).unwrap().clone();
                let model = json!({ "model": "m", "input_tokens": random.random_range(0..20) });
                under_way.push(match random.random_range(0..10) {
                    0..=2 => (caller, action(&mut random)),
                    3..=4 => (caller, vec![Step::Ask(Request::read(&model).unwrap())]),
                    5 => (caller, vec![report(None, random.random_range(0..3))]),
                    _ => (caller, Vec::new()),
                });
                under_way.retain(|(_, steps)| !steps.is_empty());
                let chosen = random.random_range(0..under_way.len().max(1));
                batch.extend(
                    under_way.get_mut(chosen).map(|(caller, steps)| (caller.clone(), steps.pop().unwrap())),
                );
            }
            let node = cluster.nodes.choose(&mut random).unwrap();
            let sent = batch.iter().map(async |(caller, step)| match step.clone() {
                Step::Ask(request) => node.authorize(caller, request).await.unwrap().id,
                Step::Report(_, report) => {
                    node.report_usage(caller, report).await.map(|_| Uuid::nil()).unwrap()
                }
            });
            let ids = join_all(sent).await;
            for ((caller, step), id) in batch.into_iter().zip(ids) {
                if matches!(&step, Step::Ask(Request { ask: Ask::Model(_), .. })) && random.random_bool(0.9) {
                    under_way.push((caller.clone(), vec![report(Some(id), random.random_range(0..8))]));
                }
                history.push(Happened { at, caller, step, id });
            }
            cluster.wait(*[0, 0, 0, 5, 20, 45].choose(&mut random).unwrap());
        }
        if cluster.clock.now() < "2027-03-11T00:00:00Z".parse::<Time>().unwrap() {
            under_way.clear();
        }
    }
    history
}

/// The live rules over `history`, with `limits` saved at `start`.
fn live_verdicts(history: &[Happened], open: &Policy, limits: &Value, start: Time) -> BTreeMap<Uuid, bool> {
    let (org, version) = (open.org.merged(limits).unwrap(), open.version + 1);
    let counted_since = open.counted_since.after_org_save(&org, version);
    let limited = Policy { version, counted_since, ..open.clone().with_org(org) };
    let (mut memory, mut verdicts) = (Memory::default(), BTreeMap::new());
    for Happened { at, caller, step, id } in history {
        let policy = if *at < start { open } else { &limited };
        let agent = &policy.agents[&caller.agent];
        match step {
            Step::Ask(request) => {
                let decision =
                    memory.run(*at, |ledger| decide::authorize(policy, agent, caller, request, *id, ledger));
                verdicts.extend((*at >= start).then_some((*id, decision.is_allowed())));
            }
            Step::Report(Some(request), _) if verdicts.get(request) == Some(&false) => {}
            Step::Report(_, report) => {
                memory.run(*at, |ledger| decide::report(policy, agent, caller, report, ledger)).unwrap();
            }
        }
    }
    verdicts
}

fn drafts() -> Vec<(&'static str, Value)> {
    let mut drafts = Vec::new();
    for target in ["s/a", "s/*", "a", "*"] {
        let sizes = [(2, "hour"), (3, "day"), (0, "day"), (6, "conversation")];
        drafts.extend(sizes.map(|(size, window)| ("call_cap", cap(target, size, window, "block"))));
    }
    for kind in ["rate_limit_rpm", "rate_limit_rpm_per_key", "rate_limit_rpm_per_user"] {
        drafts.extend([2, 6].map(|size| (kind, json!({ "limit": size }))));
    }
    for per in ["org", "agent", "person", "key"] {
        let sizes = [
            (30, "tokens", "hour"),
            (50, "dollars", "day"),
            (190, "tokens", "week"),
            (260, "dollars", "month"),
        ];
        drafts.extend(sizes.map(|(size, unit, window)| ("budget", budget(per, size, unit, window))));
    }
    drafts
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn replaying_a_stopping_limit_gives_the_verdicts_of_the_live_rules(pool: PgPool) {
    let cluster = Cluster::start(pool, json!({ "timezone": ZONE })).await;
    cluster.set_price(1_000_000).await;
    let history = unrestricted_traffic(&cluster).await;
    let (engine, mut mixed) = (&cluster.nodes[0], 0);
    let mut wrong = Vec::new();
    let open = engine.policy().await.unwrap();

    for (kind, draft) in drafts() {
        let body = json!({ "kind": kind, "draft": draft });
        let replay = Replay::new(&open, Draft::read(&body).unwrap(), END.parse().unwrap());
        let (replay, Verdicts(replayed)) =
            engine.replay(replay, None, Verdicts(BTreeMap::new())).await.unwrap();
        let limits = match kind {
            "call_cap" | "budget" => json!({ format!("{kind}s"): [draft] }),
            _ => json!({ kind: draft["limit"] }),
        };
        let live = live_verdicts(&history, &open, &limits, replay.span.start);
        // What the replay did not meet, it let run.
        let differ =
            live.iter().filter(|(id, allowed)| replayed.get(id).unwrap_or(&true) != *allowed).count();
        wrong.extend((differ > 0).then(|| format!("{differ} of {} under {body}", live.len())));
        assert!(replayed.keys().all(|id| live.contains_key(id)), "{body}");
        mixed += usize::from([true, false].iter().all(|verdict| replayed.values().any(|it| it == verdict)));
    }
    assert!(wrong.is_empty(), "verdicts differ: {wrong:#?}");
    assert!(mixed >= 32, "most drafts should stop some calls and not others, and {mixed} did");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_replay_holds_no_more_as_its_records_grow_and_gives_up_its_place_when_dropped(pool: PgPool) {
    let cluster = Cluster::start(pool, json!({})).await;
    cluster.ask(0, json!({ "tool": "a" })).await;
    let fill = sqlx::query(
        "INSERT INTO calls (at, id, context, key_id, repeats, replayed, agent_id, session_id, kind, name, canonical, stage, outcome)
         SELECT at - n * interval '5 s', gen_random_uuid(), n, key_id, 1, false, agent_id, n, kind, name, canonical, 'proposed', outcome
         FROM calls, generate_series(1, 20000) n",
    );
    fill.execute(cluster.with_records().await).await.unwrap();
    let (engine, now) = (&cluster.nodes[0], cluster.clock.now());
    let policy = engine.policy().await.unwrap();
    let replay = |window| {
        let draft = Draft::read(&json!({ "kind": "call_cap", "draft": { "target": "a", "window": window } }))
            .unwrap();
        engine.replay(Replay::new(&policy, draft, now), None, Summary::new(&policy, now))
    };

    let mut lock = cluster.pool.begin().await.unwrap();
    sqlx::query("LOCK TABLE calls").execute(&mut *lock).await.unwrap();
    let waiting = async |count| {
        let query = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
        while cluster.number(query).await != count {}
    };
    tokio::select! {
        _ = join_all(["hour"; 5].map(replay)) => panic!("the table is locked"),
        () = waiting(2) => {}
    }
    tokio::time::timeout(std::time::Duration::from_secs(20), waiting(0)).await.unwrap();
    drop(lock);

    for window in ["hour", "conversation"] {
        let (replay, summary) = replay(window).await.unwrap();
        assert_eq!(summary.days.iter().map(|day| day.ran).sum::<i64>(), 20_001);
        assert!(replay.most_held < 7000, "{} cells for a cap per {window}", replay.most_held);
    }
}
