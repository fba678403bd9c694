use capstan_rules::{Target, Tool};
use proptest::prelude::*;

fn matches(target: &str, tool: &str) -> bool {
    Target::parse(target).unwrap().matches(&Tool::parse(tool).unwrap())
}

#[test]
fn targets_match_every_spelling_of_a_tool() {
    for (target, tool) in [
        ("stripe/refund", "Stripe/REFUND"),
        (" stripe / refund ", "stripe/refund"),
        ("stripe/*", "stripe/create.refund"),
        ("stripe/create_refund", "stripe/create-refund"),
        ("send_email", "gmail/send.email"),
        ("*refund*", "paypal/partial_refund_v2"),
        ("*/refund", "refund"),
        ("stripe/refund", "mcp__stripe__refund"),
        ("mcp__stripe__*", "stripe/refund"),
        ("files/a/b", "mcp__files__a/b"),
        ("bash", "Bash"),
        ("stripe/refund", "stripe_refund"),
        ("stripe/refund", "stripe.refund"),
        ("my-shop/*", "my-shop-refund"),
    ] {
        assert!(matches(target, tool), "{target} should match {tool}");
    }
}

#[test]
fn targets_match_nothing_else() {
    for (target, tool) in [
        ("stripe/refund", "paypal/refund"),
        ("stripe/refund", "refund"),
        ("stripe/refund", "stripe/refunds"),
        ("stripe/refund", "other/stripe_refund"),
        ("my-shop/*", "my_shop/refund"),
        ("stripe*", "stripe/refund"),
        ("re?und", "refund"),
        ("stripe/refund", "stripe/*"),
    ] {
        assert!(!matches(target, tool), "{target} should not match {tool}");
    }
}

#[test]
fn a_target_that_could_not_mean_what_it_says_is_refused() {
    for target in [
        "",
        " ",
        "stripe/",
        "/refund",
        "a/b, c/d",
        "mcp__github",
        "stripe/re\u{200B}fund",
        "a\0",
        &"a".repeat(257),
    ] {
        assert!(Target::parse(target).is_err(), "{target:?}");
    }
}

proptest! {
    #![proptest_config(crate::seeded(3000))]

    #[test]
    fn a_covering_target_matches_all_that_the_narrower_one_does(
        wide in "([ab*]{1,2}/)?[ab*]{1,3}", narrow in "([ab*]{1,2}/)?[ab*]{1,3}", tool in "[ab]{1,2}/[ab]{1,3}",
    ) {
        let covers = Target::parse(&wide).unwrap().covers(&Target::parse(&narrow).unwrap());
        prop_assert!(!covers || !matches(&narrow, &tool) || matches(&wide, &tool));
    }

    #[test]
    fn a_parsed_target_reads_back_the_same(text in "(mcp__)?[aİ_/*. -]{0,8}|\\PC{0,8}") {
        if let Ok(target) = Target::parse(&text) {
            prop_assert_eq!(Target::parse(target.as_str()), Ok(target));
        }
    }
}
