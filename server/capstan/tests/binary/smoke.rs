use std::process::{Command, Output};

fn quota(arguments: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_capstan"));
    command.arg("quota").args(arguments.split(' ')).env("DATABASE_URL", "not a database").output().unwrap()
}

#[test]
fn the_smoke_test_throttles_recovers_and_prints_usage_with_no_database() {
    let output = quota("--qps 3 --tokens 1000 --storage 4096 --price 0.5");
    assert!(output.status.success());
    let text = String::from_utf8(output.stdout).unwrap();
    let verdicts: Vec<_> =
        text.split_whitespace().filter(|word| ["ALLOW", "THROTTLE", "DENY"].contains(word)).collect();
    assert_eq!(verdicts.join(" "), "ALLOW ALLOW ALLOW THROTTLE THROTTLE ALLOW ALLOW DENY ALLOW DENY ALLOW");
    for usage in ["750 of 1,000", "$0.375 of unlimited", "2 KiB of 4 KiB"] {
        assert!(text.contains(usage), "{text}");
    }
}

#[test]
fn a_bad_amount_is_named() {
    for (arguments, cause) in
        [("--tokens 1,5", "two ways"), ("--price=-1", "0 or more"), ("--qps 99999", "10000")]
    {
        let output = quota(arguments);
        assert!(
            !output.status.success() && String::from_utf8_lossy(&output.stderr).contains(cause),
            "{arguments}"
        );
    }
}
