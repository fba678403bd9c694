//! Seeded runs. `scripts/soak` sets `FAULT_SEEDS` (`7`, or `1-100`) and `FAULT_JOBS` (runs at once).

use std::cell::Cell;
use std::ops::RangeInclusive;
use std::panic::AssertUnwindSafe;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::join_all;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::checker::{Broken, check};
use crate::client::Client;
use crate::cluster::Cluster;
use crate::history::History;
use crate::nemesis::{self, Fault};
use crate::postgres::Postgres;
use crate::proxy::Tampering;
use crate::workload::{User, read_everything};
use crate::{PATIENCE, coverage, within_one_hour};

const AGENTS: usize = 8;

struct Run {
    cluster: Cluster,
    faults: Vec<Fault>,
    history: History,
}

async fn run(seed: u64, postgres: &mut Postgres, removes_locking: bool) -> Run {
    within_one_hour(async || run_once(seed, postgres, removes_locking).await).await
}

async fn run_once(seed: u64, postgres: &mut Postgres, removes_locking: bool) -> Run {
    let mut random = StdRng::seed_from_u64(seed);
    // Enough to put the node in another hour, and mostly in another day.
    let skew_seconds = random.random_range(1..72) * if random.random() { 3600 } else { -3600 };
    let cluster =
        Cluster::start(postgres, Tampering { removes_locking, ..Tampering::default() }, skew_seconds).await;
    let (client, faults) = (Client::new(&cluster, random.random()).await, nemesis::plan(&mut random));

    let (mut admin, is_over) = (User::new(&client, random.random()), Cell::new(false));
    let agents = (0..AGENTS).map(|_| User::new(&client, random.random())).map(async |mut agent| {
        while !is_over.get() {
            agent.act().await;
        }
    });
    let admin = async {
        for turn in (0..).take_while(|_| !is_over.get()) {
            admin.administer(turn, || is_over.get()).await;
        }
    };
    let nemesis = async {
        for fault in &faults {
            nemesis::strike(*fault, &client, postgres).await;
        }
        let deadline = client.now() + PATIENCE * 2;
        while !coverage::lacking(&client.history.borrow()).is_empty() && client.now() < deadline {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        is_over.set(true);
    };
    tokio::join!(join_all(agents), admin, nemesis);
    read_everything(&client).await;
    let history = client.history.take();
    Run { cluster, faults, history }
}

/// What is wrong with a run. Its history and logs are kept if anything is.
fn judge(Run { mut cluster, faults, history }: Run, postgres: &Postgres) -> Result<String, String> {
    let violations = check(&history).into_iter().map(|found| format!("{:?}, {}", found.broken, found.detail));
    let mut wrong: Vec<_> = violations.take(10).collect();
    wrong.extend(coverage::lacking(&history).iter().map(|what| format!("too few {what}")));
    let panicked = cluster.nodes.iter().filter(|node| node.said().contains("panicked"));
    wrong.extend(panicked.map(|node| format!("a node panicked: {}", node.log.display())));
    if wrong.is_empty() {
        return Ok(coverage::summary(&history));
    }
    cluster.directory.disable_cleanup(true);
    let (kept, events) =
        (cluster.directory.path(), history.events.iter().map(|event| format!("{event:?}\n")));
    let heading = format!("{faults:?}\noutages: {:?}\n", history.outages);
    std::fs::write(kept.join("history"), heading + &events.collect::<String>()).unwrap();
    std::fs::write(kept.join("postgres.log"), postgres.log()).unwrap();
    Err(format!("{}\nThe history and logs are in {}", wrong.join("\n"), kept.display()))
}

fn setting(name: &str, default: &str) -> Vec<u64> {
    let text = std::env::var(name).unwrap_or(default.into());
    text.split('-')
        .map(|number| number.parse().unwrap_or_else(|_| panic!("{name} cannot be {text}")))
        .collect()
}

/// Runs seeds until there are none left, and gives those that failed. It has a thread of its own, since
/// it carries its nodes' traffic to Postgres.
#[tokio::main(flavor = "current_thread")]
async fn job(seeds: &Mutex<RangeInclusive<u64>>) -> Vec<u64> {
    let (next, mut failed, mut kept) = (|| seeds.lock().unwrap().next(), Vec::new(), None);
    while let Some(seed) = next() {
        let mut postgres = match kept.take() {
            Some(postgres) => postgres,
            None => Postgres::create().await,
        };
        let began = Instant::now();
        let ran = AssertUnwindSafe(run(seed, &mut postgres, false)).catch_unwind().await;
        match ran.map_or(Err("it could not finish".into()), |run| judge(run, &postgres)) {
            Ok(summary) => {
                println!("seed {seed} passed in {:.1?}, {summary}", began.elapsed());
                kept = Some(postgres);
            }
            Err(why) => {
                println!("seed {seed} FAILED:\n{why}\nTo run it again: make soak SEEDS={seed}");
                failed.push(seed);
            }
        }
    }
    failed
}

#[test]
fn every_guarantee_holds_through_crashes_freezes_cuts_and_a_wrong_clock() {
    let (ends, jobs) = (setting("FAULT_SEEDS", "1"), setting("FAULT_JOBS", "1")[0].max(1));
    let seeds = ends[0]..=ends[ends.len() - 1];
    assert!(!seeds.is_empty(), "FAULT_SEEDS names no seed");
    let seeds = Mutex::new(seeds);
    let failed: Vec<_> = std::thread::scope(|scope| {
        let jobs: Vec<_> = (0..jobs).map(|_| scope.spawn(|| job(&seeds))).collect();
        jobs.into_iter().flat_map(|job| job.join().unwrap()).collect()
    });
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}

#[tokio::test]
async fn with_locking_removed_the_checker_finds_limits_passed() {
    let run = run(1, &mut Postgres::create().await, true).await;
    let removed = run.cluster.tampering.removed.lock().unwrap();
    assert_eq!(removed.len(), 2, "the ledger's SQL has changed, and the proxy removed only {removed:?}");
    let mut broken: Vec<_> = check(&run.history).iter().map(|violation| violation.broken).collect();
    broken.sort();
    let kinds: Vec<_> = broken.chunk_by(PartialEq::eq).map(|kind| (kind[0], kind.len())).collect();
    println!("with no locking: {kinds:?}");
    assert!(broken.contains(&Broken::LimitPassed), "it found only {kinds:?}");
}
