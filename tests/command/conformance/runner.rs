//! Verdicts, totals and reports, on small corpora and scripted engines.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::scratch::{ABOUT, Scratch};

const PROVISIONAL: &str = r#"{"description": "d", "source": "s", "status": "provisional"}"#;
const A_IS_ONE: &str = r#"{"values": {"a": {"integer": "1"}}}"#;
const SCRIPTED: [&str; 3] = ["run", "--engine", "exec:sh engine.sh"];

/// Writes an adapter that gives these replies in turn, and keeps its requests in `asked`.
fn script(scratch: &Scratch, operations: &[&str], replies: &[Value]) {
    let introduction =
        json!({"protocol": 1, "name": "scripted", "version": "1", "operations": operations});
    let mut script = format!("read -r greeting; echo '{introduction}'\n");
    for reply in replies {
        script += "read -r request || exit; echo \"$request\" >> asked\n";
        script += "id=${request#*'\"id\":'}; id=${id%%[!0-9]*}\n";
        script += &format!("echo '{{\"id\":'$id',{}'\n", &reply.to_string()[1..]);
    }
    scratch.write("engine.sh", &(script + "cat >> asked\n"));
}

fn value(encoded: &str) -> Value {
    json!({"outcome": "value", "value": BASE64_STANDARD.encode(encoded)})
}

fn totals(report: &Value) -> [&Value; 3] {
    [&report["passed"], &report["failed"], &report["not_asked"]]
}

#[test]
fn every_difference_is_reported_with_its_path_entry_and_source() {
    let scratch = Scratch::with_entry();
    let expected = r#"{"values": {"kind": {"real": "0x1p+0"}, "zero": {"real": "0x0p+0"}, "gone": "error",
        "close": {"real": "0x1.0000000000001p+0"}, "deep": {"ad": {"b": {"list": [{"bytes": "/w=="}]}}}}}"#;
    scratch.entry(
        "wrong",
        ABOUT,
        r#"[kind = 1; zero = -0.0; close = 1.0; extra = 1; deep = [b = {"\376"}]]"#,
        expected,
    );
    let text = scratch.text(1, &["run"]);
    for line in [
        "MISMATCH: wrong\n  source: Manual: Literals\n",
        "  read kind: expected real(1.0), got int(1)\n",
        "  read zero: expected real(0.0), got real(-0.0)\n",
        "  read close: expected real(1.0000000000000002), got real(1.0)\n",
        "  read gone: expected error, got missing\n",
        "  read extra: expected missing, got int(1)\n",
        "  read-back deep.b[0]: expected string(\"\\377\"), got string(\"\\376\")\n",
        "1 passed, 1 failed, 0 could not be asked\n",
    ] {
        assert!(text.contains(line), "wanted {line} in {text}");
    }
    assert_eq!(
        scratch.json(1, &["run"])["entries"][1]["differences"][1]["path"],
        json!(["deep", "b", 0])
    );
}

#[test]
fn a_rejection_must_be_expected_and_must_happen() {
    for (input, expected, status) in [
        ("[a", r#"{"rejected": true}"#, 0),
        ("[]", r#"{"rejected": true}"#, 1),
        ("[a", A_IS_ONE, 1),
    ] {
        let scratch = Scratch::empty();
        scratch.entry("one", ABOUT, input, expected);
        assert_eq!(scratch.json(status, &["run"])["failed"], status);
    }
}

#[test]
fn a_provisional_entry_is_reported_but_counts_in_no_total() {
    let scratch = Scratch::with_entry();
    scratch.entry("agrees", PROVISIONAL, "[a = 1]", A_IS_ONE);
    scratch.entry("differs", PROVISIONAL, "[a = 2]", A_IS_ONE);
    assert_eq!(totals(&scratch.json(0, &["run"])), [1, 0, 0]);
    assert!(scratch.text(0, &["run"]).contains("provisional, differs: differs"));
}

#[test]
fn an_engine_is_not_told_the_status_and_is_not_asked_to_print_if_it_cannot() {
    let scratch = Scratch::with_entry();
    scratch.entry("two", PROVISIONAL, "[a = 1]", A_IS_ONE);
    script(&scratch, &["evaluate"], &[value("C1,1,aI1;"), value("C1,1,aI1;")]);
    assert_eq!(scratch.json(0, &SCRIPTED)["entries"][0]["read_back"], false);
    let asked = scratch.read("asked");
    let mut requests: Vec<Value> =
        asked.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    requests.iter_mut().for_each(|request| request["id"] = Value::Null);
    assert!(requests.len() == 2 && requests[0] == requests[1], "{asked}");
}

#[test]
fn what_is_read_back_is_compared_with_the_entry() {
    for (first, second, wrong) in [
        (1, 2, json!(["read-back"])),
        (2, 1, json!(["read"])),
        (2, 2, json!(["read", "read-back"])),
    ] {
        let scratch = Scratch::with_entry();
        let replies = [
            value(&format!("C1,1,aI{first};")),
            value("S7,printed"),
            value(&format!("C1,1,aI{second};")),
        ];
        script(&scratch, &["evaluate", "print-new"], &replies);
        let report = scratch.json(1, &SCRIPTED);
        let differences = report["entries"][0]["differences"].as_array().unwrap();
        assert_eq!(
            differences.iter().map(|difference| difference["direction"].clone()).collect::<Value>(),
            wrong
        );
        assert!(scratch.read("asked").contains(&BASE64_STANDARD.encode("printed")));
    }
}

#[test]
fn a_crash_while_printing_is_a_mismatch() {
    let scratch = Scratch::with_entry();
    script(
        &scratch,
        &["evaluate", "print-new"],
        &[value("C1,1,aI1;"), json!({"outcome": "crashed"})],
    );
    assert!(scratch.text(1, &SCRIPTED).contains("print: expected the ad's text, got crashed"));
}

#[test]
fn an_entry_that_could_not_be_asked_is_no_mismatch_and_no_pass() {
    let scratch = Scratch::with_entry();
    for (name, setting) in [
        ("clock", "now=5"),
        ("dialect", "dialect=strict"),
        ("form", "form=xml"),
        ("zone", "tz=Asia/Tokyo"),
    ] {
        scratch.entry(name, ABOUT, &format!("//! {setting}\n[a = 1]"), A_IS_ONE);
    }
    script(&scratch, &["evaluate"], &[json!({"outcome": "unsupported"})]);
    let report = scratch.json(2, &[&SCRIPTED[..], &["--junit", "report.xml"]].concat());
    assert_eq!(totals(&report), [0, 0, 5]);
    assert_eq!(scratch.read("asked").lines().count(), 1);
    assert!(scratch.read("report.xml").contains(r#"tests="5" failures="0" errors="5""#));
}

#[test]
fn a_listed_failure_is_expected_until_it_passes() {
    let (scratch, list) = (Scratch::with_entry(), "corpus/expected-failures/rust.txt");
    scratch.entry("two", ABOUT, "[a = 2]", A_IS_ONE);
    scratch.write(list, "# Known.\n");
    let hint = scratch.run(&["conformance", "run"]).exits(1).err;
    assert!(hint.contains(&format!("--expected-failures {list} --update")));
    scratch.text(0, &["run", "--expected-failures", list, "--update"]);
    assert_eq!(scratch.read(list), "# Known.\ntwo\n");
    assert_eq!(scratch.json(0, &["run"])["excused"], 1);

    scratch.entry("two", ABOUT, "[a = 1]", A_IS_ONE);
    assert!(scratch.text(1, &["run"]).contains("UNEXPECTED PASS: two"));
    scratch.text(0, &["run", "--expected-failures", list, "--update"]);
    assert_eq!(scratch.read(list), "# Known.\n");

    scratch.write(list, "\nthree # gone\n");
    assert!(scratch.refusal(&["run"]).contains("line 2: `three` is no normative entry"));
}

#[test]
fn an_entry_s_text_stays_text_in_every_report() {
    let scratch = Scratch::with_entry();
    let about = json!({"description": "d", "source": "</failure>&\u{1b}[2J\u{ffff}"}).to_string();
    scratch.entry("two", &about, "[a = \"`|\x1b\"]", A_IS_ONE);
    scratch.entry("three", PROVISIONAL, "[a = 3]", A_IS_ONE);
    let text = scratch.text(1, &["run", "--junit", "report.xml"]);
    let (xml, table) = (scratch.read("report.xml"), scratch.text(1, &["run", "--contradictions"]));
    assert!([&text, &xml, &table].iter().all(|report| !report.contains('\x1b')));
    assert!(table.contains(r#"`[a = "\x60\|\u{1b}"]`"#), "{table}");
    assert!(xml.contains(r"&lt;/failure&gt;&amp;\u{1b}[2J\u{ffff}"), "{xml}");
    assert!(
        xml.contains(r#"name="normative" tests="2" failures="1" errors="0" skipped="0""#),
        "{xml}"
    );
    assert!(
        xml.contains(r#"name="provisional" tests="1" failures="0" errors="0" skipped="1""#),
        "{xml}"
    );
    let mut reader = quick_xml::Reader::from_str(&xml);
    while reader.read_event().expect("the report is well formed") != quick_xml::events::Event::Eof {
    }
}

#[test]
fn a_failure_shows_its_expression_in_every_report() {
    let scratch = Scratch::empty();
    let expected = r#"{"values": {"a": {"list": [{"boolean": true}]}, "b": {"integer": "1"}}}"#;
    scratch.entry("list", ABOUT, "[b = 1;\n a = {2 < b}]", expected);
    scratch.entry("rejected", ABOUT, "[a =\n (]", A_IS_ONE);
    let text = scratch.text(1, &["run", "--junit", "report.xml"]);
    assert!(text.contains("got bool(false)\n    expression: {2 < b}\n  read-back"), "{text}");
    assert!(text.contains("got rejected\n    expression: [a = (]\n"), "{text}");
    assert!(scratch.read("report.xml").contains("expression: {2 &lt; b}"));
    let report = scratch.json(1, &["run"]);
    assert_eq!(report["entries"][0]["differences"][1]["expression"], "{2 < b}");
}

#[test]
fn a_run_that_could_ask_nothing_is_no_pass() {
    for (about, list) in [(PROVISIONAL, ""), (ABOUT, "one\n")] {
        let scratch = Scratch::empty();
        scratch.entry("one", about, "[a = 1]", A_IS_ONE);
        scratch.write("list", list);
        script(&scratch, &["evaluate"], &[json!({"outcome": "unsupported"})]);
        let words = [&SCRIPTED[..], &["--expected-failures", "list", "--junit", "junit"]].concat();
        assert_eq!(scratch.json(2, &words)["conclusion"], "incomplete");
        assert!(scratch.read("junit").contains("errors=\"1\""));

        scratch.write("list", "");
        assert!(
            scratch.refusal(&[&words[..], &["--update"]].concat()).contains("nothing was compared")
        );
        assert_eq!(scratch.read("list"), "");
    }
}
