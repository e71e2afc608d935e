//! `exec:` engines: the real adapter, the model, the manual's example, and faulty ones.

use std::fs;

use crate::harness::{CHECKOUT, PROGRAM, faulty, output_on, python, run, run_in};

fn classad2() -> String {
    python(&format!("'{CHECKOUT}/adapters/classad2_adapter.py'"))
}

/// The canonical answers to programs, a line each, with other bytes than ASCII escaped.
fn answers(engine: &str, op: &str, programs: &[&[u8]]) -> Vec<String> {
    let words = ["eval", "--canon", "--lines", "--engine", engine, "--op", op, "-"];
    let output = output_on(&words, &programs.join(&b'\n'));
    let lines = output.stdout.trim_ascii_end().split(|&byte| byte == b'\n');
    let lines: Vec<_> = lines.map(|line| line.escape_ascii().to_string()).collect();
    assert_eq!(lines.len(), programs.len(), "{}", String::from_utf8_lossy(&output.stderr));
    lines
}

#[test]
fn classad2_gives_every_kind_exactly_or_not_at_all() {
    let table: &[(&[u8], &str)] = &[
        (b"[A=1;a=2;B=true]", "C2,1,AI2;1,BB1"),
        (b"[a=undefined;b=1/0;c=random(0)]", "C3,1,aU1,bE1,cE"),
        (b"[a=-0.0;b=real(\"nan\");c=0.1]", "C3,1,aR-0;1,bRnan;1,cR0.10000000000000001;"),
        (b"[a=relTime(1.5);b={relTime(2),2.0}]", "C2,1,aG1.5;1,bL2,G2;R2;"),
        (b"[a=absTime(5,3600)]", "C1,1,aA5,3600;"),
        (br#"[a="\377"]"#, r"C1,1,aS1,\xff"),
        (b"[a=split(\"x y\")]", "C1,1,aL2,S1,xS1,y"),
        (b"[a={x,{x}};x=MY.y;y=1]", "C3,1,aL2,I1;L1,I1;1,xI1;1,yI1;"),
        (b"[a=[b=x];x=1]", "C2,1,aC1,1,bU1,xI1;"),
        (b"[a=", "rejected"),
        (b"[a=1] more", "unsupported"),
        (b"[a=\"\xff\"]", "unsupported"),
        (br"['\377'=1]", "unsupported"),
        (b"[a=absTime(\"0000\")]", "unsupported"),
        (b"[a=n.l;n=[x=2;l={x}];x=1]", "unsupported"),
    ];
    let (programs, expected): (Vec<_>, Vec<_>) = table.iter().copied().unzip();
    assert_eq!(answers(&classad2(), "evaluate", &programs), expected);
}

#[test]
fn classad2_matches_as_the_reference_does() {
    let pairs: &[&[u8]] = &[
        b"[Requirements=TARGET.x==1;l={TARGET.x}][x=1;Requirements=false]",
        b"[x=2][Requirements=x>1;Rank=TARGET.x]",
        b"[Requirements=1.5][Requirements=true]",
    ];
    assert_eq!(answers(&classad2(), "match", pairs), answers("libclassad", "match", pairs));
}

#[test]
fn serve_is_the_rust_engine_in_every_operation() {
    let served = format!("exec:'{PROGRAM}' serve");
    let words = ["run", "--right", &served, "--op", "all", "--count", "3000", "--seed", "1"];
    let summary = run(&[&words[..], &["--jobs", "1", "--json"]].concat()).exits(0).json();
    assert_eq!((&summary["programs"], &summary["new"]), (&3000.into(), &0.into()));
}

#[test]
fn the_manuals_adapter_works() {
    let manual = fs::read_to_string(format!("{CHECKOUT}/docs/adapters.md")).unwrap();
    let source = manual.split("```python\n").nth(1).unwrap().split("```").next().unwrap();
    let script = tempfile::NamedTempFile::new().unwrap();
    fs::write(&script, source).unwrap();
    let engine = python(&script.path().display().to_string());
    assert_eq!(
        answers(&engine, "evaluate", &[b"[b=1+2;a=\"x\";c=d]", b"[a=", b"[a={}]"]),
        ["C3,1,aS1,x1,bI3;1,cU", "rejected", "unsupported"]
    );
}

#[test]
fn bytes_that_are_not_utf8_survive_both_ways() {
    assert_eq!(
        answers(&faulty("none"), "evaluate", &[b"[a=\"\xff\xc3\"]"]),
        [r"C1,1,aS2,\xff\xc3"]
    );
}

#[test]
fn a_crash_or_a_hang_is_that_programs_outcome_alone() {
    for (fault, outcome) in [("die", "crashed"), ("hang", "timeout")] {
        let programs: &[&[u8]] = &[b"[a=1]", b"[a=strcat()]", b"[a=2]"];
        assert_eq!(
            answers(&faulty(fault), "evaluate", programs),
            ["C1,1,aI1;", outcome, "C1,1,aI2;"]
        );
    }
}

#[test]
fn a_broken_adapter_is_never_a_finding() {
    let table: [(&str, &[&str]); 4] = [
        ("start", &["before the handshake", r"no licence for \u{1b}[2J this engine"]),
        ("protocol", &["it speaks protocol 2, not 1"]),
        ("garble", &["malformed response", "not JSON", "lost my place"]),
        ("id", &["not the request's id"]),
    ];
    for (fault, quoted) in table {
        let folder = tempfile::tempdir().unwrap();
        let words = ["check", "--ledger", ".", "--right", &faulty(fault), "-e", "strcat()"];
        let said = run_in(&folder, &words).exits(2).err;
        assert!(
            said.contains("could not ask") && quoted.iter().all(|text| said.contains(text)),
            "{said}"
        );
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    }
}

#[test]
fn what_was_not_declared_is_never_sent() {
    // The adapter answers any such request with a malformed frame.
    let engine = faulty("none");
    let words =
        ["run", "--right", &engine, "--count", "3000", "--seed", "1", "--jobs", "1", "--op"];
    run(&[&words[..], &["all"]].concat()).exits(0);
    let refusal = run(&[&words[..], &["flatten"]].concat()).exits(2).err;
    assert!(refusal.contains("does not offer op=flatten"), "{refusal}");
}
