use std::fs;
use std::process::{Command, Stdio};

use tempfile::{TempDir, tempdir};

use super::*;
use crate::checks::{Class, Stack, StackKind, Symptom};
use crate::engines::Identity;
use crate::model::{Form, Op, Outcome};
use crate::syntax::{Hole, Pattern, Shape};
use crate::triage::tests::program;
use crate::triage::{Cause, Finding, Whose};

fn engines() -> [Identity; 2] {
    ["left", "../right"].map(|name| Identity {
        name: name.into(),
        version: "1".into(),
        spec: "exec:false".into(),
    })
}

/// A wrong value of a function on one sort of operand.
fn cause(function: &str, sort: &str, text: &str) -> Cause {
    let operands = vec![Hole { own: sort.into(), sorts: [sort.into()].into(), ..Hole::default() }];
    let shape =
        Shape { construct: format!("call:{function}"), also: Vec::new(), within: None, operands };
    Cause {
        program: program(text),
        op: Op::Evaluate,
        form: Form::New,
        symptom: Symptom { class: Class::Value, outcomes: ["int".into(), "error".into()] },
        side: None,
        operations: vec![Op::Evaluate],
        pattern: Pattern::Expression(shape),
        on_cycle: false,
        is_corrected: false,
        stack: None,
        lines: Vec::new(),
        departure: None,
        has_lines_of_libclassad: false,
    }
}

fn crash(function: &str, frame: &str) -> Cause {
    Cause {
        symptom: Symptom { class: Class::Crash, outcomes: ["value".into(), "crashed".into()] },
        side: Some(1),
        stack: Some(Stack { kind: StackKind::Fault, functions: vec![frame.into()], report: None }),
        lines: vec!["file.cpp:1".into()],
        ..cause(function, "one", &format!("[a={function}(1)]"))
    }
}

fn case(cause: &Cause, engines: &[Identity; 2]) -> Case {
    let finding = Finding::new(cause.clone(), [Outcome::Rejected, Outcome::Crashed]);
    Case::new(&finding, &cause.program, engines)
}

/// Returns the new bug's id.
fn add(ledger: &mut Ledger, cause: &Cause, engines: &[Identity; 2]) -> Result<String> {
    ledger.update(|ledger| {
        Ok(ledger.add(engines.each_ref().map(Identity::label), case(cause, engines)))
    })
}

fn add_case(ledger: &mut Ledger, bug: usize, case: Case) {
    let add = |ledger: &mut Ledger| {
        ledger.bugs_mut()[bug].add([case]);
        Ok(())
    };
    ledger.update(add).unwrap();
}

fn mark(ledger: &mut Ledger, name: &str, status: Status, variants: &[&str]) {
    let variants = variants.iter().map(|variant| variant.parse().unwrap()).collect();
    ledger
        .mark(
            &[name],
            None,
            Mark { status, reason: Some("theirs".into()), variants, ..Mark::default() },
        )
        .unwrap();
}

/// The status of the bug that takes in a finding, if one does.
fn taker(ledger: &Ledger, pair: &[Identity; 2], cause: &Cause) -> Option<Status> {
    let shelf = Shelf { engines: pair.clone(), whose: Whose::UnderTest };
    let index = ledger.index(&shelf, &Learned::new());
    index.0.iter().find(|bug| bug.takes(cause)).map(|bug| bug.status)
}

pub fn files(folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let paths = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    paths
        .filter(|path| path.is_file())
        .map(|path| (path.strip_prefix(folder).unwrap().into(), fs::read(path).unwrap()))
        .collect()
}

fn with(causes: &[&Cause]) -> (TempDir, Ledger) {
    let folder = tempdir().unwrap();
    let mut ledger = Ledger::open(folder.path()).unwrap();
    causes.iter().for_each(|cause| _ = add(&mut ledger, cause, &engines()).unwrap());
    (folder, ledger)
}

#[test]
fn findings_that_share_a_stack_or_a_line_of_libclassad_are_one_bug() {
    for has_lines_of_libclassad in [true, false] {
        let at = |line: &str, cause| Cause {
            lines: vec![line.into()],
            has_lines_of_libclassad,
            ..cause
        };
        let (_folder, ledger) = with(&[&at("f (file.cpp:1)", crash("floor", "convert"))]);
        let takers = [
            at("g (file.cpp:2)", crash("round", "convert")),
            at("f (file.cpp:1)", cause("size", "zero", "[a=size(0)]")),
            at("g (file.cpp:2)", crash("floor", "other")),
        ];
        let is_taken = takers.map(|cause| taker(&ledger, &engines(), &cause).is_some());
        assert_eq!(is_taken, [true, has_lines_of_libclassad, false]);
    }
}

#[test]
fn findings_that_look_alike_and_lie_in_different_functions_are_two_bugs() {
    let at =
        |line: &str| Cause { lines: vec![line.into()], ..cause("size", "zero", "[a=size(0)]") };
    let (_folder, ledger) = with(&[&at("f (file.py:1)")]);
    let takers =
        ["f (file.py:9)", "g (file.py:1)"].map(|line| taker(&ledger, &engines(), &at(line)));
    assert_eq!(takers, [Some(Status::Open), None]);
}

#[test]
fn accepting_one_variant_leaves_the_others_open() {
    let (_folder, mut ledger) = with(&[&cause("pow", "one", "[a=pow(1)]")]);
    let real = cause("pow", "fraction", "[a=pow(.5)]");
    add_case(&mut ledger, 0, case(&real, &engines()));
    mark(&mut ledger, "value/evaluate/call:pow", Status::Accepted, &["int -> int/error"]);
    assert_eq!(taker(&ledger, &engines(), &real), Some(Status::Open));
    let list = cause("pow", "empty list", "[a=pow({})]");
    assert_eq!(taker(&ledger, &engines(), &list), None);
    mark(&mut ledger, "value/evaluate/call:pow", Status::Accepted, &["* -> int/error"]);
    assert_eq!(taker(&ledger, &engines(), &list), Some(Status::Accepted));
    assert!("int -> */error".parse::<crate::triage::Variant>().is_err());
}

#[test]
fn an_adapters_bugs_are_known_against_our_engine_and_the_reference_alone() {
    let engine = |name: &str, version: &str, spec: &str| Identity {
        name: name.into(),
        version: version.into(),
        spec: spec.into(),
    };
    let (ours, mine) = (engine("rust", "1", "rust"), engine("mine", "1", "exec:mine"));
    let [reference, older] =
        ["25.7.2", "23.0.3"].map(|version| engine("libclassad", version, "libclassad"));
    let ((_folder, mut ledger), crash) = (with(&[]), crash("floor", "convert"));
    add(&mut ledger, &crash, &[ours.clone(), mine.clone()]).unwrap();
    let pairs = [[mine.clone(), reference.clone()], [mine, older], [ours, reference]];
    assert_eq!(pairs.map(|pair| taker(&ledger, &pair, &crash)), [Some(Status::Open), None, None]);
}

#[test]
fn a_duplicate_follows_its_original() {
    let [first, second] =
        ["floor", "size"].map(|name| cause(name, "one", &format!("[a={name}(1)]")));
    let (_folder, mut ledger) = with(&[&first, &second]);
    let duplicate_of = |name: &str| Mark {
        status: Status::Duplicate,
        duplicate_of: Some(name.into()),
        ..Mark::default()
    };
    ledger
        .mark(&["value/evaluate/call:size"], None, duplicate_of("value/evaluate/call:floor"))
        .unwrap();
    assert!(
        ledger
            .mark(&["value/evaluate/call:floor"], None, duplicate_of("value/evaluate/call:size"))
            .is_err()
    );
    mark(&mut ledger, "value/evaluate/call:floor", Status::Accepted, &[]);
    assert_eq!(taker(&ledger, &engines(), &second), Some(Status::Accepted));
    mark(&mut ledger, "value/evaluate/call:floor", Status::Fixed, &[]);
    assert_eq!(taker(&ledger, &engines(), &second), None);
}

#[test]
fn merging_gives_one_result_in_any_order_and_any_number_of_times() {
    let (long, short) =
        (cause("floor", "one", "[a=floor(1);b=0]"), cause("floor", "one", "[a=floor(1)]"));
    let (disputed, apart) =
        (cause("size", "one", "[a=size(1)]"), cause("int", "one", "[a=int(1)]"));
    let mut shards =
        [with(&[&long, &apart, &disputed]), with(&[&short, &apart]), with(&[&disputed])];
    mark(&mut shards[0].1, "value/evaluate/call:size", Status::Accepted, &[]);
    mark(&mut shards[2].1, "value/evaluate/call:size", Status::Fixed, &[]);
    mark(&mut shards[1].1, "value/evaluate/call:int", Status::Fixed, &[]);
    let merged = |order: &[usize]| {
        let (folder, mut ledger) = with(&[]);
        order
            .iter()
            .for_each(|&shard| ledger.merge(std::slice::from_ref(&shards[shard].1)).unwrap());
        let mut bugs: Vec<_> =
            ledger.bugs().map(|bug| (bug.mark.status, bug.cases.len())).collect();
        bugs.sort();
        (files(folder.path()), bugs)
    };
    let expected = merged(&[0, 1, 2]);
    assert_eq!(expected.1, [(Status::Open, 1), (Status::Open, 2), (Status::Fixed, 1)]);
    for order in
        [&[0, 2, 1][..], &[1, 0, 2], &[1, 2, 0], &[2, 0, 1], &[2, 1, 0], &[0, 1, 2, 1, 0, 0]]
    {
        assert_eq!(merged(order), expected);
    }
}

#[test]
fn a_damaged_or_newer_record_is_named_and_never_overwritten() {
    for (old, new, complaint) in [
        ("\"format\": 2", "\"format\": 3", "upgrade"),
        ("\"findings\"", "", "damaged"),
        ("\"file\": \"", "\"file\": \"../", "damaged"),
        ("\"id\": \"", "\"id\": \"../", "damaged"),
        ("\"side\": null", "\"side\": 2", "damaged"),
    ] {
        let (folder, mut ledger) = with(&[&cause("floor", "one", "[]")]);
        let (name, record) = files(folder.path())
            .into_iter()
            .find(|(name, _)| name.ends_with("entry.json"))
            .unwrap();
        fs::write(folder.path().join(&name), String::from_utf8(record).unwrap().replace(old, new))
            .unwrap();
        let before = files(folder.path());
        let message = format!("{:#}", Ledger::open(folder.path()).err().unwrap());
        assert!(
            message.contains(name.to_str().unwrap()) && message.contains(complaint),
            "{message}"
        );
        assert!(add(&mut ledger, &cause("size", "one", "[a=1]"), &engines()).is_err());
        assert_eq!(files(folder.path()), before);
    }
}

#[test]
fn no_name_leads_out_of_the_folder() {
    let outer = tempdir().unwrap();
    let mut ledger = Ledger::open(outer.path().join("a/b/ledger")).unwrap();
    for name in ["../../../../x", "/etc/x", ".", &"x".repeat(5000)] {
        let engines = [name; 2].map(|name| Identity { name: name.into(), ..engines()[0].clone() });
        add(&mut ledger, &cause(name, "one", "[]"), &engines).unwrap();
    }
    assert!(
        files(outer.path())
            .iter()
            .filter(|(path, _)| path != Path::new("a/b/ledger/.gitattributes"))
            .all(|(path, _)| path.starts_with("a/b/ledger") && path.iter().count() == 6)
    );
    assert_eq!(Ledger::open(outer.path().join("a/b/ledger")).unwrap().bugs().count(), 4);
}

#[test]
fn eight_writers_killed_at_random_lose_nothing() {
    const NAME: &str = "ledger::tests::eight_writers_killed_at_random_lose_nothing";
    let nth = |writer: &str, n: usize| {
        case(&cause("floor", "one", &format!("[{writer}={n}]")), &engines())
    };
    if let (Ok(folder), Ok(writer)) = (std::env::var("LEDGER"), std::env::var("WRITER")) {
        let mut ledger = Ledger::open(folder).unwrap();
        for n in 0..10_000 {
            add_case(&mut ledger, n % 2, nth(&writer, n));
            eprintln!("{n}");
        }
        return;
    }
    let (folder, _) = with(&[&cause("size", "one", "[]"), &cause("int", "one", "[]")]);
    let (mut random, mut confirmed) = (fastrand::Rng::with_seed(1), Vec::new());
    for round in 0..4 {
        let start = |index| {
            let (writer, mut command) =
                (format!("w{round}{index}"), Command::new(std::env::current_exe().unwrap()));
            command
                .args(["--exact", NAME, "--nocapture"])
                .env("LEDGER", folder.path())
                .env("WRITER", &writer);
            (writer, command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap())
        };
        for (writer, mut child) in (0..8).map(start).collect::<Vec<_>>() {
            // Each gets something done first, however busy the machine.
            std::io::Read::read_exact(child.stderr.as_mut().unwrap(), &mut [0; 2]).unwrap();
            std::thread::sleep(std::time::Duration::from_micros(random.u64(..20_000)));
            child.kill().unwrap();
            let said = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
            confirmed.extend(said.lines().chain(["0"]).map(|n| nth(&writer, n.parse().unwrap())));
        }
    }
    let ledger = Ledger::open(folder.path()).unwrap();
    assert!(confirmed.iter().all(|case| ledger.bugs().any(|bug| bug.cases.contains(case))));
}

#[test]
fn two_bugs_with_one_reproducer_are_both_kept() {
    let (folder, _) = with(&[&crash("floor", "convert"), &crash("floor", "other")]);
    assert_eq!(Ledger::open(folder.path()).unwrap().bugs().count(), 2);
}

#[test]
fn full_memories_merge_alike_in_any_order_and_keep_what_has_stopped_passing() {
    let nth = |shard: usize, rank: usize| {
        program(&format!("[a=\"{}\t\u{e9}\\\\\";b={rank}]", "x".repeat(20 * shard)))
    };
    let shards = [1, 2, 3].map(|shard| {
        let (folder, ledger) = with(&[]);
        let mut memory = ledger.memory(&engines()).unwrap();
        (0..6000).for_each(|rank| memory.add(&nth(shard, rank), rank));
        memory.add(&nth(0, 0), 0);
        memory.set(&nth(0, 0), shard != 2);
        ledger.remember(&engines(), memory).unwrap();
        (folder, ledger)
    });
    let merged = |order: [usize; 3]| {
        let (folder, mut ledger) = with(&[]);
        order.iter().for_each(|&at| ledger.merge(std::slice::from_ref(&shards[at].1)).unwrap());
        (files(folder.path()), ledger.memory(&engines()).unwrap())
    };
    let (stored, memory) = merged([0, 1, 2]);
    assert!(
        (450_000..500_000).contains(&stored.iter().map(|(_, bytes)| bytes.len()).sum::<usize>())
    );
    assert_eq!(memory.programs(false), [nth(0, 0)]);
    assert!((1..=3).all(|shard| memory.programs(true).contains(&nth(shard, 100))));
    assert!([[2, 1, 0], [1, 2, 0], [0, 2, 1]].into_iter().all(|order| merged(order).0 == stored));
}
