//! The upgrade to 25.14, for which our own engine stands in.

use serde_json::Value;

use super::{on_files, rewrites};

const TO_THE_NEWEST: [&str; 5] = ["upgrade", "--from", "25.7.2", "--to", "25.14"];

fn of_config(text: &str, status: i32) -> Value {
    on_files(TO_THE_NEWEST, "--json --config conf", &[("conf", text)]).exits(status).json()
}

fn hosts(count: usize) -> String {
    Vec::from_iter((0..count).map(|number| format!("Machine == \"h{number}\""))).join(" || ")
}

#[test]
fn a_long_chain_is_an_error_until_it_is_parted_into_groups() {
    of_config(&format!("START = {}", hosts(380)), 0);
    for start in [hosts(450), format!("ifThenElse(Big, {}, false)", hosts(450))] {
        let report = of_config(&format!("START = {start}"), 1);
        let change = &report["changes"][0];
        assert_eq!([&change["witness"]["before"], &change["witness"]["after"]], ["true", "error"]);
        let rewrite = change["rewrite"].as_str().unwrap();
        assert_eq!(rewrite.replace(['(', ')'], ""), start.replace(['(', ')'], ""));
        of_config(&format!("START = {rewrite}"), 0);
    }
}

#[test]
fn parentheses_and_the_attributes_that_it_uses_add_to_the_depth() {
    let appended =
        format!("START = false\n{}", format!("START = ($(START)) || {}\n", hosts(8)).repeat(47));
    of_config(&appended, 1);
    let both = |own, used| {
        format!("STARTD_ATTRS = Group\nGroup = {}\nSTART = MY.Group || {}", hosts(used), hosts(own))
    };
    of_config(&both(150, 150), 0);
    for (own, used) in [(250, 250), (450, 380)] {
        assert_eq!(rewrites(&of_config(&both(own, used), 1)), ["START:3 -"]);
    }
}

#[test]
fn a_spaced_elvis_gets_its_parentheses_and_python_confirms_it() {
    let report = of_config("RANK = Prio ? : 0 + 5", 1);
    assert_eq!(rewrites(&report), ["RANK:1 Prio ? : (0 + 5)"]);
    assert!(report["not_checked"].to_string().contains("Python module confirmed"), "{report:#}");
}

#[test]
fn an_attribute_that_depends_on_itself_changes() {
    let transform =
        |verb| format!("JOB_TRANSFORM_NAMES = A\nJOB_TRANSFORM_A @=end\n{verb} N N + 1\n@end");
    for (text, expected) in [
        ("START = START || Urgent".into(), &["START:1 -"][..]),
        ("STARTD_ATTRS = P, Q\nP = Q || Busy\nQ = MY.P\nSTART = P".into(), &["P:2 -", "Q:3 -"]),
        ("START = Requirements && Cpus > 1".into(), &["START:1 -"]),
        ("STARTD_ATTRS = N\nN = eval(\"N + 1\")".into(), &["N:2 -"]),
        (transform("SET"), &["JOB_TRANSFORM_A: SET N:3 -"]),
        (transform("EVALSET"), &[]),
        ("RANK = TARGET.Rank".into(), &[]),
    ] {
        let report = of_config(&text, (!expected.is_empty()).into());
        assert_eq!(rewrites(&report), expected, "{text}");
    }
    let job = "ProcId = 0\nRequestMemory = isInteger(MemoryUsage) ? RequestMemory * 2 : 1024\n";
    on_files(TO_THE_NEWEST, "--against job", &[("job", job)]).exits(1);
}
