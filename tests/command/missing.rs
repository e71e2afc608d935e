//! Engines that lack parts of the language.

use serde_json::json;

use crate::harness::{CHECKOUT, python, run};
use crate::scripted::Scripted;

#[test]
fn what_is_left_out_is_never_sent() {
    let engine = Scripted::new(&json!({
        "handshake": {"without": ["kind:time", "call:from-the-future"]},
        "swaps": {r"\bfloor\(": "ceiling("},
    }));
    let ran = engine.fuzz("1500", &["--without", "call:strcat,operator:>>>", "--json"]).exits(1);
    let (summary, sent) = (ran.json(), engine.requests().to_lowercase());
    assert!(ran.err.contains("`call:from-the-future` is no feature"), "{}", ran.err);
    assert_eq!(
        summary["without"],
        json!(["kind:abstime", "kind:reltime", "operator:>>>", "call:strcat"])
    );
    assert!(sent.contains("floor(") && sent.contains("formattime("));
    for word in ["abstime(", "reltime(", "getyear(", "strcat(", ">>>"] {
        assert_eq!(
            sent.replace("isabstime", "")
                .replace("isreltime", "")
                .lines()
                .find(|line| line.contains(word)),
            None
        );
    }
    engine.fuzz("1", &["--without", "call:flor"]).exits(2);
}

#[test]
fn a_missing_function_is_reported_once_with_the_line_to_add() {
    let mut script = json!({"swaps": {r"\btoUpper\b": "noSuchFunction"}, "replies": {r"\bsubstr\b": {"outcome": "unsupported"}}});
    let engine = Scripted::new(&script);
    let first = engine.fuzz("1500", &[]).exits(1).out;
    assert!(first.contains(r#""without": ["call:substr","call:toupper"]"#), "{first}");
    let titles: Vec<_> = engine.bugs().iter().map(|bug| bug["title"].clone()).collect();
    for (title, name) in titles.iter().zip(["substr", "toUpper"]) {
        let start = format!("scripted lacks the function `{name}`: ");
        assert!(title.as_str().unwrap().starts_with(&start) && titles.len() == 2, "{titles:?}");
    }
    assert_eq!(
        engine.fuzz("300", &["--json"]).exits(0).json()["missing"],
        json!(["call:substr", "call:toupper"])
    );
    engine.ledger(&["mark", "missing/*", "accepted", "--reason", "not written yet"]).exits(0);

    script["replies"] = json!({});
    engine.change(&script);
    engine.compare(&["ledger", "recheck", "--update"]).exits(0);
    assert_eq!(
        [&engine.bug("substr")["status"], &engine.bug("toUpper")["status"]],
        ["fixed", "accepted"]
    );
}

#[test]
fn the_summary_says_what_was_generated() {
    let words = ["run", "--op", "all", "--count", "4000", "--seed", "1", "--jobs", "1", "--json"];
    let summary = run(&words).exits(0).json();
    for (part, least) in [("operations", 5), ("outcomes", 2), ("sizes", 3), ("verdicts", 2)] {
        let shares = summary["generated"][part].as_object().unwrap();
        let sum: f64 = shares.values().map(|share| share.as_f64().unwrap()).sum();
        assert!(shares.len() >= least && (sum - 1.0).abs() < 1e-9, "{part}: {shares:?}");
    }
}

#[test]
fn the_python_implementation_answers_through_its_adapter() {
    let engine = python(&format!("'{CHECKOUT}/adapters/pyclassad_adapter.py'"));
    let table = [
        ("[a={1,b,\"x\"};b=1.5*2;c=1<2;d=e]", "C4,1,aL3,I1;R3;S1,x1,bR3;1,cB11,dU"),
        ("[a=", "rejected"),
        ("[a=absTime(0)]", "unsupported"),
        ("[a=a]", "crashed"),
    ];
    let inputs = table.iter().flat_map(|(text, _)| ["-e", text]);
    let words: Vec<_> =
        ["eval", "--canon", "--lines", "--engine", &engine].into_iter().chain(inputs).collect();
    assert_eq!(run(&words).out.lines().collect::<Vec<_>>(), table.map(|(_, answer)| answer));
}
