//! Retention as a list of settings.

use capstan_rules::retention::Retention;
use capstan_rules::words::counted;
use serde_json::Value;

use super::setting::Setting;
use super::settings_of::read;

pub fn settings(state: &Value) -> Option<Vec<Setting>> {
    let periods: Retention = read(state.get("periods")?)?;
    let period = |what: &str, days: Option<i32>| {
        let (size, value) =
            days.map_or((i64::MAX, "for ever".into()), |days| (days.into(), counted(days.into(), "day")));
        Setting::sized(format!("the retention of {what}"), size, value, "")
    };
    Some(vec![
        period("call records", periods.call_days),
        period("held arguments", periods.argument_days),
        period("daily totals", periods.rollup_days),
        period("the audit", periods.audit_days),
        Setting::new("deletion", if state.get("has_begun")?.as_bool()? { "begun" } else { "waiting" }),
    ])
}
