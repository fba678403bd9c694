//! The checker passes what a right server may do, and names each thing that it may not.

use std::time::Duration;

use crate::checker::Broken::{self, *};
use crate::checker::check;
use crate::history::Counter::*;
use crate::history::Outcome::*;
use crate::history::Step::*;
use crate::history::{Counter, Event, History, Outcome, Step};

const CALL: Step = Take(1);

/// Each request is its action, step and outcome. One ends before the next begins.
fn in_turn(counter: Counter, requests: impl IntoIterator<Item = (u32, Step, Outcome)>) -> History {
    let events = requests.into_iter().zip(1..).map(|((action, step, outcome), turn)| {
        let began = Duration::from_millis(10 * turn);
        Event { action, counter, step, outcome, node: 0, began, ended: began + Duration::from_millis(5) }
    });
    History { events: events.collect(), ..History::default() }
}

/// Makes the last request begin with the one before it.
fn racing(mut history: History) -> History {
    if let [.., before, last] = &mut history.events[..] {
        last.began = before.began;
    }
    history
}

fn broken(history: &History) -> Vec<Broken> {
    let mut broken: Vec<_> = check(history).iter().map(|violation| violation.broken).collect();
    broken.dedup();
    broken
}

fn seen(used: i64) -> (u32, Step, Outcome) {
    (99, Read, Seen { used, limit: None })
}

#[test]
fn an_allow_past_the_limit_is_found_even_when_two_race_for_the_last_slot() {
    let calls = |count| in_turn(Emails(0), (0..count).map(|action| (action, CALL, Done)));
    assert_eq!(broken(&calls(3)), []);
    assert_eq!(broken(&calls(4)), [LimitPassed]);
    assert_eq!(broken(&racing(calls(4))), [LimitPassed]);
}

#[test]
fn a_count_lies_between_the_acknowledged_and_those_plus_the_unanswered() {
    let read = |used| broken(&in_turn(Refunds, [(1, CALL, Done), (2, CALL, Unanswered), seen(used)]));
    assert_eq!([0, 1, 2, 3].map(read), [vec![CountTooLow], vec![], vec![], vec![CountTooHigh]]);
}

#[test]
fn a_refusal_needs_a_count_that_may_be_full() {
    let after = |second| broken(&in_turn(Gate(0), [(1, CALL, Done), (2, CALL, second), (3, CALL, Refused)]));
    assert_eq!(after(Unavailable), []);
    assert_eq!(after(Refused), [RefusedWithRoom]);
}

#[test]
fn a_save_binds_once_it_has_returned_and_not_before() {
    let paused = |outcome| in_turn(Pausable, [(1, Save(0), outcome), (2, CALL, Done)]);
    assert_eq!(broken(&paused(Done)), [LimitPassed]);
    assert_eq!(broken(&racing(paused(Done))), []);
    assert_eq!(broken(&paused(Unanswered)), []);
    let read =
        |limit| in_turn(Refunds, [(1, Save(9), Done), (2, Read, Seen { used: 0, limit: Some(limit) })]);
    assert_eq!((broken(&read(9)), broken(&read(5))), (vec![], vec![SaveLost]));
}

#[test]
fn a_retry_and_a_proposals_run_count_once_and_are_never_taken_for_new() {
    let action = |steps: [(Step, Outcome); 2], used| {
        broken(&in_turn(
            Refunds,
            steps.map(|(step, outcome)| (1, step, outcome)).into_iter().chain([seen(used)]),
        ))
    };
    assert_eq!(action([(CALL, Unanswered), (CALL, Repeated)], 1), []);
    assert_eq!(action([(CALL, Unanswered), (CALL, Done)], 2), [CountTooHigh]);
    assert_eq!(action([(CALL, Done), (CALL, Done)], 1), [Forgotten]);
    assert_eq!(action([(Propose, Done), (CALL, Done)], 1), []);
    assert!(action([(Propose, Done), (CALL, Refused)], 1).contains(&Forgotten));
}

#[test]
fn an_acknowledged_report_or_reset_must_show_and_one_in_doubt_may() {
    let after = |action, step, outcome, used| {
        broken(&in_turn(Tokens, [(1, Take(300), Done), (action, step, outcome), seen(used)]))
    };
    for (action, step, left) in [(1, Settle(40), 40), (2, Reset, 0)] {
        assert_eq!(after(action, step, Done, left), []);
        assert_eq!(after(action, step, Done, 300), [CountTooHigh]);
        assert_eq!(after(action, step, Unanswered, left), []);
        assert_eq!(after(action, step, Unanswered, 300), []);
    }
    assert_eq!(broken(&in_turn(Reported, [(1, Take(7), Done), seen(0)])), [CountTooLow]);
}

#[test]
fn an_approval_releases_one_call_and_only_once_it_is_given() {
    let (held, released) = (|| Held("a".into()), || Released("a".into()));
    let collected = |answer, first, second| {
        broken(&in_turn(Payouts, [(1, CALL, held()), (1, answer, Done), (1, CALL, first), (1, CALL, second)]))
    };
    assert_eq!(collected(Approve, released(), ApprovalUsed), []);
    assert_eq!(collected(Approve, Unanswered, ApprovalUsed), []);
    assert_eq!(collected(Approve, released(), released()), [ApprovalUsedTwice]);
    assert_eq!(collected(Approve, held(), released()), [AnswerLost]);
    assert_eq!(collected(Approve, ApprovalUsed, ApprovalDenied), [AnswerLost]);
    assert_eq!(collected(Deny, released(), ApprovalDenied), [RanUnapproved]);
    assert_eq!(broken(&in_turn(Payouts, [(1, CALL, Done)])), [RanUnapproved]);
}

#[test]
fn in_an_outage_only_what_fails_open_is_allowed_and_all_of_that_is() {
    let judge = |counter, outcome, quotas_fail_open| {
        let outages = vec![(Duration::ZERO, Duration::MAX)];
        broken(&History { outages, quotas_fail_open, ..in_turn(counter, [(1, CALL, outcome)]) })
    };
    let rows = [(Rate, true), (Gate(0), true), (Searches, true), (Refunds, false), (Tokens, false)];
    for (counter, open) in
        rows.into_iter().chain([(Reported, false), (Storage(0), true), (Storage(0), false)])
    {
        let (allow, refusal) = (Degraded { allowed: true }, Unavailable);
        let (right, wrong) = if open { (allow, refusal) } else { (refusal, allow) };
        assert_eq!(judge(counter, right, open), [], "{counter:?}");
        assert_eq!(judge(counter, wrong, open), [AgainstOutageTable], "{counter:?}");
        assert_eq!(judge(counter, Done, open), [AgainstOutageTable], "{counter:?}");
    }
}

#[test]
fn a_reply_that_is_never_right_is_named() {
    assert_eq!(broken(&in_turn(Refunds, [(1, CALL, Unexpected("500".into()))])), [UnexpectedReply]);
}
