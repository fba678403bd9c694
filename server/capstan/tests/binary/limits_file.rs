use std::fs;

use rustix::process::Signal;
use sqlx::PgPool;

use crate::program::{Capstan, patiently};

const FILE: &str = "limits:\n  rate_limit_rpm: 60\ntenants:\n  - id: vip\n    quota: {qps: 500}\n";

/// The exit code and standard error.
async fn ends(capstan: &Capstan, line: &str) -> (i32, String) {
    let output = patiently(capstan.command(line).output()).await.unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

fn client(url: &str, token: &str) -> Capstan {
    let client = Capstan::new().with("CAPSTAN_URL", url).with("CAPSTAN_TOKEN", token);
    fs::write(client.home().join("limits.yaml"), FILE).unwrap();
    client
}

#[sqlx::test(migrations = false)]
async fn a_file_is_planned_applied_and_exported(pool: PgPool) {
    let installation = Capstan::on(&pool);
    let (token, server) = (installation.admin_token().await, installation.serve("").await);
    let capstan = client(&format!("{}/", server.url), &format!("{token}\n"));

    let plan = capstan.run("plan limits.yaml").await;
    let (diff, id) = plan.trim_end_matches('.').split_once("2 changes to apply, as plan ").unwrap();
    let expected = "The organization’s limits\n+ each agent’s rate: 60 a minute\n\n\
        Tenant vip (new)\n+ the override for requests: 500\n\n";
    assert_eq!(diff, expected);
    assert_eq!(ends(&capstan, "plan --check limits.yaml").await.0, 5);
    capstan.refuses("apply --plan 1 limits.yaml", "changed since that plan").await;
    assert_eq!(
        capstan.run(&format!("apply --plan {id} limits.yaml")).await,
        format!("{diff}Applied 2 changes.")
    );
    assert_eq!(server.get(&token, "/api/tenants/vip").await["quota"]["qps"], 500);

    let exported = capstan.home().join("exported.yaml");
    fs::write(&exported, capstan.run("export").await).unwrap();
    assert_eq!(capstan.run("plan --check exported.yaml").await, "No changes.");

    fs::write(&exported, capstan.run("export").await.replace("qps: 500", "qps: 400")).unwrap();
    let piped = patiently(capstan.command("apply -").stdin(fs::File::open(exported).unwrap()).output()).await;
    let expected = "Tenant vip\n- the override for requests: 500\n+ the override for requests: 400\n\nApplied 1 change.\n";
    assert_eq!(String::from_utf8(piped.unwrap().stdout).unwrap(), expected);
}

#[sqlx::test(migrations = false)]
async fn each_kind_of_failure_has_its_words_and_exit_code(pool: PgPool) {
    let installation = Capstan::on(&pool);
    let (token, server) = (installation.admin_token().await, installation.serve("").await);
    let capstan = client(&server.url, &token);
    fs::write(capstan.home().join("bad.yaml"), FILE.replace("60", "-1").replace("qps", "rps")).unwrap();
    let fails = async |capstan: &Capstan, line, code, cause| {
        let (exit, error) = ends(capstan, line).await;
        assert!(exit == code && error.contains(cause) && !error.contains(&token), "{line}: {exit} {error}");
    };

    fails(&capstan, "apply bad.yaml", 1, "\nbad.yaml:2: limits.rate_limit_rpm: Expected a whole number")
        .await;
    fails(&capstan, "plan bad.yaml", 1, "\nbad.yaml:5: tenants[0].quota.rps: Unknown field").await;
    fails(&capstan, "apply -", 1, "<stdin>:1: The file has no sections").await;
    fails(&capstan, "plan absent.yaml", 2, "cannot read absent.yaml").await;
    fails(&Capstan::new(), "export", 2, "set CAPSTAN_URL").await;
    fails(&client(&server.url, ""), "export", 2, "set CAPSTAN_TOKEN").await;
    fails(&client(&server.url, "guess"), "apply limits.yaml", 4, "CAPSTAN_TOKEN was refused").await;
    server.stop(Signal::TERM).await;
    fails(&capstan, "export", 3, "cannot reach http://127.0.0.1").await;
}
