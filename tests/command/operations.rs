//! The cache, edits, relations and deep programs, from a program to its bug.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{PROGRAM, finish, run, run_in};
use crate::scripted::Scripted;

/// The bugs that an empty ledger has after these programs, each of which is a file.
fn bugs_of(programs: &[&str], options: &[&str]) -> Vec<Value> {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("from")).unwrap();
    for (index, program) in programs.iter().enumerate() {
        fs::write(folder.path().join(format!("from/{index}")), program).unwrap();
    }
    // The user's programs alternate with generated ones.
    let count = (2 * programs.len() - 1).to_string();
    let words =
        ["run", "--no-builtin", "--from", "from", "--seed", "1", "--jobs", "1", "--count", &count];
    run_in(&folder, &[&words, options].concat()).exits(1);
    run_in(&folder, &["ledger", "bugs", "--json"]).json().as_array().unwrap().clone()
}

fn replay(folder: impl AsRef<Path>, bug: &Value) -> i32 {
    let command =
        bug["replay"].as_str().unwrap().replacen("| classad-diff", &format!("| '{PROGRAM}'"), 1);
    finish(Command::new("sh").current_dir(folder).args(["-c", &command])).status
}

#[test]
fn the_cache_acts_on_an_ad_in_any_form() {
    let ad = "[Cpus = 4; More = 1 + {Cpus}[0]]";
    run(&["check", "-e", ad]).exits(0);
    assert!(
        run(&["check", "--cache", "on", "-e", ad]).exits(1).out.contains("int(5) -> undefined")
    );
    let refused = run(&["run", "--cache", "on", "--op", "json", "--count", "1"]).exits(2);
    assert!(refused.err.contains("only on the long form"));
}

#[test]
fn the_caches_loss_of_scope_is_one_bug_of_libclassad() {
    let programs =
        ["a = 1 + {b}[0]\nb = 1", "a = 1 + [c = b].c\nb = 2", "a = ([c = b][\"c\"])\nb = 3"]
            .map(|ad| format!("//! form=long cache=on\n{ad}\n"));
    let bugs = bugs_of(&programs.each_ref().map(String::as_str), &["--cache", "on"]);
    let [bug] = &bugs[..] else { panic!("{bugs:#?}") };
    assert_eq!((&bug["side"], replay(".", bug)), (&json!("libclassad@25.7.2"), 1));
}

#[test]
fn a_relation_shows_a_bug_that_both_engines_have() {
    let ads = "[Requirements = TARGET.HasX || error][HasX = true]";
    for op in ["match", "negotiate"] {
        run(&["check", "--op", op, "-e", ads]).exits(0);
    }
    let bugs = bugs_of(&[&format!("//! op=same-optimised\n{ads}")], &["--op", "same-optimised"]);
    assert_eq!(
        (&bugs[0]["class"], &bugs[0]["side"], replay(".", &bugs[0])),
        (&json!("relation"), &Value::Null, 1)
    );
    run(&["eval", "--op", "same-optimised", "-e", ads]).exits(2);
}

#[test]
fn a_change_that_may_show_is_no_broken_relation() {
    let ad = r#"[a = 1; b = string({a + 1, u}); c = [d = a; e = 2]; f = c["e"]; g = eval("a"); h = c.d + a; i = eval("unparse(a)")]"#;
    for change in ["flattened", "copied", "renamed", "reordered", "parenthesised"] {
        run(&["check", "--op", &format!("same-{change}"), "-e", ad]).exits(0);
    }
}

#[test]
fn one_engine_alone_is_held_to_each_change_of_the_text() {
    let wrong = json!({"outcome": "value", "value": "QzAs"});
    for (change, text) in
        [("renamed", "a_renamed"), ("reordered", "b=2;a=1"), ("parenthesised", r"\(1\)")]
    {
        let engine = Scripted::new(&json!({"replies": {text: wrong}}));
        let (both, op) = (engine.engines()[1].clone(), format!("same-{change}"));
        let ran = run_in(
            engine.path(""),
            &["check", "--left", &both, "--right", &both, "--op", &op, "-e", "[a=1;b=2]"],
        );
        assert!(ran.exits(1).out.starts_with("relation/"), "{change}");
    }
}

#[test]
fn an_adapter_is_asked_every_operation_with_and_without_the_cache() {
    let served = format!("exec:'{PROGRAM}' serve");
    for options in
        [&["edit"][..], &["negotiate", "--cache", "on"], &["stream"], &["assign"], &["accessors"]]
    {
        let words = [
            "run", "--json", "--left", &served, "--right", "rust", "--count", "60", "--seed", "1",
            "--op",
        ];
        let summary = run(&[&words, options].concat()).exits(0).json();
        assert!(summary["compared"].as_u64().unwrap() > 50, "{options:?}");
    }
}

#[test]
fn a_text_that_is_no_script_is_refused() {
    for text in ["[a = 1]", "insert(job, a)", " "] {
        assert!(run(&["check", "--op", "edit", "-e", text]).exits(2).err.contains("no script"));
    }
}

#[test]
fn a_script_keeps_its_secrets() {
    let script = r#"insert(job, ClaimId, "hunter2"); insert(job, b, 1 + self["b"])"#;
    let ran = run(&["check", "--op", "edit", "-e", script]).exits(1);
    assert!(!ran.out.contains("hunter2"), "{}", ran.out);
}

#[test]
fn a_limit_is_found_to_the_level_and_shown_shortly() {
    let engine = Scripted::new(&json!({"replies": {r"\({170}": {"outcome": "rejected"}}}));
    engine.record(&[&format!("[x=1;y=2+{}x{}]", "(".repeat(777), ")".repeat(777))]);
    let bug = engine.bug("((");
    assert!(bug["title"].as_str().unwrap().contains("«(»×170 "), "{bug:#}");
    assert!(bug["replay"].as_str().unwrap().contains("$(seq 170)"));
    assert_eq!(replay(engine.path(""), &bug), 1);
}

#[test]
fn overflows_on_long_chains_are_one_bug_and_not_that_of_a_cycle() {
    let chains = ["1+", "false||"].map(|term| format!("[a={}1]", term.repeat(80_000)));
    let bugs = bugs_of(&[&chains[0], &chains[1], "[a=1+self[\"a\"]]"], &[]);
    let titles: Vec<_> = bugs.iter().map(|bug| bug["title"].as_str().unwrap()).collect();
    let count = |word| titles.iter().filter(|title| title.contains(word)).count();
    assert_eq!((count("a long chain"), count("self[")), (1, 1), "{titles:#?}");
}

/// The titles of the bugs that one program is put down to, in a run that finds nothing new.
fn known_titles(program: &str, op: &str) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("from")).unwrap();
    fs::write(folder.path().join("from/program"), program).unwrap();
    let words = ["run", "--json", "--from", "from", "--jobs", "1", "--count", "1", "--op", op];
    let summary = run_in(&folder, &words).exits(0).json();
    let bugs = summary["bugs"].as_array().unwrap().iter();
    bugs.map(|bug| bug["title"].as_str().unwrap().into()).collect()
}

#[test]
fn a_known_hang_is_told_by_its_stack_whatever_the_length_and_shape() {
    let nest = ["true?".repeat(14), "1?".into(), "true?".repeat(14)].concat();
    let titles = known_titles(&format!("[a={nest}absTime(0,-1){}]", ":0".repeat(29)), "evaluate");
    assert!(matches!(&titles[..], [title] if title.contains("hangs")), "{titles:?}");
}

#[test]
fn a_computed_ad_is_blamed_only_by_a_relation_that_flattens() {
    let program = "[a=0;b=evalInEachContext(a,{splitTime(0)})]";
    let titles = known_titles(program, "same-parenthesised");
    assert!(matches!(&titles[..], [title] if title.contains("countMatches")), "{titles:?}");
}

#[test]
fn a_known_misprint_is_no_new_bug_where_its_text_never_ends() {
    let titles = known_titles("[a={0,0,[].'a '|[].'a '}[2]]", "print-xml");
    assert!(matches!(&titles[..], [title] if title.contains("does not read back")), "{titles:?}");
}

#[test]
fn flattenings_loss_of_scope_is_copied_and_is_known_as_a_broken_relation() {
    let programs = [
        (r#"[a=[];b=[c=[d=a]["d"]]["c"]]"#, "evaluate-flattened", "same-flattened"),
        (r#"[a=pow(b);c=[d=[e=a]["e"]]["d"]]"#, "evaluate-flattened", "same-flattened"),
        (r#"[a=1;requirements=[b={0,ad.a}[1]]["b"]][]"#, "negotiate", "same-optimised"),
    ];
    for (program, op, relation) in programs {
        run(&["check", "--op", op, "--lines", "-e", program]).exits(0);
        let titles = known_titles(program, relation);
        assert!(matches!(&titles[..], [title] if title.contains("as written, but")), "{titles:?}");
    }
}

#[test]
fn a_known_leak_is_known_in_another_call_and_behind_malformed_text() {
    let programs = [
        ("[a=floor(unparse()==absTime(0,-1),0)]", "evaluate-significant"),
        ("insert(job,a,b); move(job,other); insert(other,a,1?[;]:1)", "edit"),
    ];
    for (program, op) in programs {
        let titles = known_titles(program, op);
        assert!(titles.iter().any(|title| title.contains("leaks memory")), "{titles:?}");
    }
}

#[test]
fn the_cache_is_held_to_what_an_expression_equals() {
    let print = |ad| run(&["check", "--op", "print-new", "--cache", "on", "-e", ad]);
    print("[a = 1 + x; b = 2 + x]").exits(0);
    assert!(print("[a = 1 + x; b = 1 + x]").exits(1).out.starts_with("self-check/print/cache:"));
}
