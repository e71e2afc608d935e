use std::fs;
use std::process::{Command, Stdio};

use tempfile::{TempDir, tempdir};

use super::*;
use crate::compare::Pair;
use crate::model::{Outcome, Program, Settings};
use crate::triage::Triage;
use crate::triage::tests::{against_rust, misread};

fn engines() -> [Identity; 2] {
    ["left", "../right"].map(|name| Identity {
        name: name.into(),
        version: "1".into(),
        spec: "exec:false".into(),
    })
}

fn pair() -> [String; 2] {
    engines().map(|engine| engine.label())
}

fn finding(construct: &str, variant: &str, text: &str) -> Confirmed {
    let key = Key {
        signature: format!("value/evaluate/{construct}").parse().unwrap(),
        variant: variant.parse().unwrap(),
    };
    Confirmed {
        key,
        program: Program::new(&Settings::default(), text),
        outcomes: [Outcome::Rejected, Outcome::Crashed],
        evidence: Vec::new(),
    }
}

fn mark(ledger: &mut Ledger, found: &Confirmed, status: Status, excuses: &[&str]) {
    let excuses = excuses.iter().map(|variant| variant.parse().unwrap()).collect();
    ledger
        .mark(
            &pair(),
            &found.key.signature,
            Mark { status, reason: Some("theirs".into()), excuses, ..Mark::default() },
        )
        .unwrap();
}

fn files(folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let paths = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    paths
        .filter(|path| path.is_file())
        .map(|path| (path.strip_prefix(folder).unwrap().into(), fs::read(path).unwrap()))
        .collect()
}

fn with(findings: &[&Confirmed]) -> (TempDir, Ledger) {
    let folder = tempdir().unwrap();
    let mut ledger = Ledger::open(folder.path()).unwrap();
    findings.iter().for_each(|found| _ = ledger.record(found, &engines()).unwrap());
    (folder, ledger)
}

#[test]
fn a_known_finding_changes_no_file() {
    let (folder, mut ledger) = with(&[&finding("f", "int -> int/error", "[a=f(100)]")]);
    let before = files(folder.path());
    assert_eq!(
        ledger.record(&finding("f", "int -> int/error", "[a=f(1)]"), &engines()).unwrap(),
        Standing::Open
    );
    assert_eq!(files(folder.path()), before);
}

#[test]
fn an_accepted_entry_excuses_only_what_it_names() {
    let found = finding("f", "int,int -> int/error", "[]");
    let (_folder, mut ledger) = with(&[&found]);
    mark(&mut ledger, &found, Status::Accepted, &["*,int -> int/error"]);
    let standing = |variant| ledger.standing(&pair(), &finding("f", variant, "").key);
    assert_eq!(standing("real,int -> int/error"), Standing::Accepted);
    for other in ["int,real -> int/error", "int,int -> int/int", "int -> int/error"] {
        assert_eq!(standing(other), Standing::NewVariant);
    }
    assert!("int -> */error".parse::<Variant>().is_err());
}

#[test]
fn a_fault_of_libclassad_is_accepted_against_any_engine() {
    let against = |names: [&str; 2]| {
        names.map(|name| Identity { name: name.into(), version: "1".into(), spec: name.into() })
    };
    let ((folder, mut ledger), found) = (with(&[]), finding("f", "int -> value/crashed", "[]"));
    let ours = against(["rust", "libclassad"]);
    ledger.record(&found, &ours).unwrap();
    let accepted =
        Mark { status: Status::Accepted, reason: Some("theirs".into()), ..Mark::default() };
    ledger.mark(&ours.each_ref().map(Identity::label), &found.key.signature, accepted).unwrap();
    let before = files(folder.path());
    let mut record =
        |variant, names| ledger.record(&finding("f", variant, "[]"), &against(names)).unwrap();
    assert_eq!(record("int -> value/crashed", ["mine", "libclassad"]), Standing::Accepted);
    assert_eq!(record("int -> crashed/value", ["libclassad", "mine"]), Standing::Accepted);
    assert_eq!(files(folder.path()), before);
    assert_eq!(record("int -> crashed/value", ["mine", "libclassad"]), Standing::New);
    assert_eq!(record("int -> value/crashed", ["rust", "mine"]), Standing::New);
    assert_eq!(record("int -> value/crashed", ["libclassad"; 2]), Standing::New);
}

#[test]
fn a_duplicate_of_a_fixed_entry_stays_fixed() {
    let sound = || against_rust(|rust, program| misread(rust, program, &[]));
    let ((_folder, mut ledger), pair) = (with(&[]), sound().labels());
    let [first, second] = ["f", "g"].map(|name| finding(name, "-> int/error", "[]"));
    let duplicate_of = Some(first.key.signature.clone());
    for (found, mark) in [
        (first, Mark { status: Status::Fixed, ..Mark::default() }),
        (second, Mark { status: Status::Duplicate, duplicate_of, ..Mark::default() }),
    ] {
        ledger.record(&found, &sound().identities()).unwrap();
        ledger.mark(&pair, &found.key.signature, mark).unwrap();
    }
    let results = recheck(&mut ledger, Some(sound()), false).unwrap();
    assert_eq!(results.iter().map(Rechecked::needs_attention).collect::<Vec<_>>(), [false; 2]);
}

#[test]
fn a_fixed_entry_that_comes_back_is_a_regression() {
    let found = finding("f", "-> int/error", "[]");
    let (_folder, mut ledger) = with(&[&found]);
    mark(&mut ledger, &found, Status::Fixed, &[]);
    assert_eq!(
        [(); 2].map(|()| ledger.record(&found, &engines()).unwrap()),
        [Standing::Regression, Standing::Open]
    );
}

#[test]
fn merging_gives_one_result_in_any_order_and_any_number_of_times() {
    let (long, short) = (
        finding("f", "int -> int/error", "[a=f(100)]"),
        finding("f", "int -> int/error", "[a=f(1)]"),
    );
    let (other, apart) =
        (finding("f", "real -> int/error", "[a=f(.5)]"), finding("g", "-> int/error", "[a=g()]"));
    let mut shards = [with(&[&long, &apart]), with(&[&short, &apart]), with(&[&other])];
    mark(&mut shards[0].1, &long, Status::Accepted, &[]);
    mark(&mut shards[1].1, &short, Status::Fixed, &[]);
    mark(&mut shards[1].1, &apart, Status::Fixed, &[]);
    let merged = |order: &[usize]| {
        let (folder, mut ledger) = with(&[]);
        order.iter().for_each(|&shard| drop(ledger.merge(&shards[shard].1).unwrap()));
        (
            files(folder.path()),
            ledger
                .entries()
                .map(|entry| (entry.mark.status, entry.cases.len()))
                .collect::<Vec<_>>(),
        )
    };
    let expected = merged(&[0, 1, 2]);
    assert_eq!(expected.1, [(Status::Open, 2), (Status::Fixed, 1)]);
    for order in
        [&[0, 2, 1][..], &[1, 0, 2], &[1, 2, 0], &[2, 0, 1], &[2, 1, 0], &[0, 1, 2, 1, 0, 0]]
    {
        assert_eq!(merged(order), expected);
    }
}

#[test]
fn a_damaged_or_newer_entry_is_named_and_never_overwritten() {
    for (old, new, cause) in [
        ("\"format\": 1", "\"format\": 2", "upgrade"),
        ("\"cases\"", "", "damaged"),
        ("\"file\": \"", "\"file\": \"../", "damaged"),
    ] {
        let (folder, mut ledger) = with(&[&finding("f", "-> int/error", "[]")]);
        let (name, record) = files(folder.path())
            .into_iter()
            .find(|(name, _)| name.ends_with("entry.json"))
            .unwrap();
        fs::write(folder.path().join(&name), String::from_utf8(record).unwrap().replace(old, new))
            .unwrap();
        let before = files(folder.path());
        let message = format!("{:#}", Ledger::open(folder.path()).err().unwrap());
        assert!(message.contains(name.to_str().unwrap()) && message.contains(cause), "{message}");
        assert!(ledger.record(&finding("f", "int -> int/error", "[a=1]"), &engines()).is_err());
        assert_eq!(files(folder.path()), before);
    }
}

#[test]
fn no_name_leads_out_of_the_folder() {
    let outer = tempdir().unwrap();
    let mut ledger = Ledger::open(outer.path().join("a/b/ledger")).unwrap();
    for construct in ["../../../../x", "/etc/x", ".", &"x".repeat(5000)] {
        ledger.record(&finding(construct, "-> int/error", "[]"), &engines()).unwrap();
    }
    assert!(
        files(outer.path())
            .iter()
            .all(|(path, _)| path.starts_with("a/b/ledger") && path.iter().count() == 6)
    );
    assert_eq!(Ledger::open(outer.path().join("a/b/ledger")).unwrap().entries().count(), 4);
}

#[test]
fn eight_writers_killed_at_random_lose_nothing() {
    const NAME: &str = "ledger::tests::eight_writers_killed_at_random_lose_nothing";
    let nth = |writer: &str, n: u32| {
        finding(
            &format!("f{}", n % 5),
            &format!("{writer}_{n} -> int/error"),
            &format!("[{writer}={n}]"),
        )
    };
    if let (Ok(folder), Ok(writer)) = (std::env::var("LEDGER"), std::env::var("WRITER")) {
        let mut ledger = Ledger::open(folder).unwrap();
        for n in 0..10_000 {
            ledger.record(&nth(&writer, n), &engines()).unwrap();
            eprintln!("{n}");
        }
        return;
    }
    let (folder, mut random, mut confirmed) =
        (tempdir().unwrap(), fastrand::Rng::with_seed(1), Vec::new());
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
    assert!(confirmed.iter().all(|found| ledger.standing(&pair(), &found.key) == Standing::Open));
}

#[test]
fn recheck_shrinks_resigns_and_says_what_is_gone() {
    let wrong = || against_rust(|rust, program| misread(rust, program, &[("floor(", "ceil(")]));
    let (folder, mut ledger) = with(&[]);
    let key = Key {
        signature: "value/evaluate/old-name".parse().unwrap(),
        variant: "real -> int/int".parse().unwrap(),
    };
    let found = Triage::new(wrong())
        .witness(key, Program::new(&Settings::default(), "[Long=1+floor(1.5)]"))
        .unwrap();
    let mark = Mark {
        status: Status::Accepted,
        reason: Some("theirs".into()),
        excuses: vec![found.key.variant.clone()],
        ..Mark::default()
    };
    ledger.save(Entry { rules: 0, mark, ..Entry::new(&found, &wrong().identities()) }).unwrap();
    let mut results = |pair: Option<Pair>, shrink| {
        recheck(&mut ledger, pair, shrink).unwrap()[0].describe().unwrap_or_default()
    };

    assert!(results(None, false).starts_with("not replayed"));
    assert!(results(Some(wrong()), false).starts_with("signed anew"));
    assert_eq!(results(Some(wrong()), false), "");
    assert!(results(Some(wrong()), true).contains("smaller"));
    assert_eq!(
        results(Some(against_rust(|rust, program| misread(rust, program, &[]))), false),
        "no longer reproduces"
    );
    let ledger = Ledger::open(folder.path()).unwrap();
    let [entry] = &ledger.entries().collect::<Vec<_>>()[..] else { panic!("one entry") };
    assert_eq!(
        (entry.signature.to_string(), entry.needs_triage()),
        ("value/evaluate/call:floor".into(), false)
    );
    assert_eq!(entry.first_case().reproducer, b"[a=floor(.1)]");
}
