//! `equiv`: the witness for an edit, and an honest "no".

use serde_json::{Value, json};

use super::{matches, on_files};
use crate::harness::{Ran, run};

fn equiv(old: &str, new: &str) -> Ran {
    run(&["equiv", "--json", "--now", "1800000000", old, new])
}

/// What libclassad gives for an expression with a witness's attributes.
fn evaluated(expression: &str, witness: &Value) -> String {
    let lines = |ad: &Value| -> String {
        ad.as_object()
            .unwrap()
            .iter()
            .map(|(name, value)| format!("{name} = {};", value.as_str().unwrap()))
            .collect()
    };
    let ad = format!(
        "[{} TARGET = [{}]; Result = {expression}].Result",
        lines(&witness["attributes"]),
        lines(&witness["target"])
    );
    run(&["eval", "--engine", "libclassad", "--now", "1800000000", "-e", &ad])
        .exits(0)
        .out
        .trim()
        .into()
}

#[test]
fn an_edit_that_turns_a_policy_has_a_witness_with_plausible_values() {
    let long = "(isUndefined(Ok) || Ok) && (Only =?= undefined || stringListMember(Site, Only)) && isString(Team) && Team != \"\" \
        && Mem < Cores * «4/6» * SlotMem / SlotCores && ifThenElse(Kind =?= \"long\", Ends - time() >= 90000, Ends - time() >= 9000)";
    let clauses: Vec<_> = (0..200)
        .map(|n| if n == 77 { "A77 «>/>=» 5".into() } else { format!("A{n} > {n}") })
        .collect();
    for (edit, turn) in [
        ("JobStatus == 5 && time() - Entered > «24/48»*3600", "no-longer-true"),
        ("Ends - time() >= «7200/14400»", "no-longer-true"),
        ("stringListMember(Group, \"bio,chem«/,geo»\")", "now-true"),
        ("stringListMember(\"a\", L«/, \",\"»)", "no-longer-true"),
        ("regexp(\"^gpu[0-9]+«/$»\", Machine)", "no-longer-true"),
        ("«isString(Owner) && Owner ==/Owner =?=» \"ann\"", "no-longer-true"),
        (long, "now-true"),
        ("floor(Seconds / 60) «</<=» 24", "now-true"),
        ("eval(\"Memory > «1024/2048»\")", "no-longer-true"),
        (
            "«(regexp(\"north\", Sites) && regexp(\"south\", Sites)) =?= true/false»",
            "no-longer-true",
        ),
        ("GPU.Capability >= «7.5/8.0» && GPU.GlobalMemoryMb > 16000", "no-longer-true"),
        ("DiskUsage > «100/200»*1024*1024", "no-longer-true"),
        ("versionGE(TARGET.Version, \"«9.0.0/8.9.0»\")", "now-true"),
        ("countMatches(Memory > «4000/8000», TARGET.Devices) >= 1", "no-longer-true"),
        ("Cpus > 1« && TARGET.Project =!= undefined/»", "now-true"),
        (&clauses.join(" && "), "now-true"),
    ] {
        let [start, parts, end] = edit.split(['«', '»']).collect::<Vec<_>>()[..] else {
            panic!("{edit}")
        };
        let texts = <[_; 2]>::from(parts.split_once('/').unwrap())
            .map(|part| format!("{start}{part}{end}"));
        let witness = &equiv(&texts[0], &texts[1]).exits(1).json()["witness"];
        assert_eq!(witness["turn"], turn, "{edit}");
        let results = texts.map(|text| evaluated(&text, witness) == "true");
        assert_eq!(results, [turn != "now-true", turn == "now-true"], "{edit}: {witness}");
        for (name, value) in witness["attributes"].as_object().unwrap() {
            let most = if ["Ends", "Entered", "DiskUsage"].contains(&&**name) { 2e9 } else { 1e7 };
            let number = value.as_str().unwrap().parse::<f64>().unwrap_or(0.0);
            assert!((0.0..most).contains(&number), "{edit}: {witness}");
        }
    }
}

#[test]
fn both_turns_are_shown_apart_and_before_other_changes() {
    let ran = run(&["equiv", "Site == \"a\"", "Site == \"b\""]).exits(1);
    let lines: Vec<_> = ran.out.lines().map(|line| line.split(", with").next().unwrap()).collect();
    assert_eq!(lines, ["They differ.", "  now true, was not", "  was true, now not"]);
    let witness = &equiv("Cpus > 1", "(Cpus > 1) =?= true").exits(1).json()["witness"];
    assert_eq!(
        [&witness["turn"], &witness["text"]],
        ["otherwise", "with no attribute set: was undefined, becomes false"]
    );
}

#[test]
fn a_last_digit_and_a_line_end_are_differences() {
    for (old, new) in [
        ("A / 10.0 <= 0.3", "A * 0.1 <= 0.3"),
        ("A / 10.0", "A * 0.1"),
        ("A * 0.1 + A * 0.2", "A * 0.3"),
        ("A * 1e-14", "A * 2e-14"),
        ("regexp(\"a.b\", M)", "regexp(\"a.b\", M, \"s\")"),
        ("regexp(\"^a\", M)", "regexp(\"^a\", M, \"m\")"),
        ("regexp(\"^a$\", M) =?= true", "M =?= \"a\""),
    ] {
        let witness = &equiv(old, new).exits(1).json()["witness"];
        let results = [old, new].map(|text| evaluated(text, witness));
        assert_ne!(results[0], results[1], "{old}: {witness}");
    }
}

#[test]
fn it_passes_only_what_it_has_settled() {
    for engine in ["libclassad", "rust"] {
        let equiv = |old, new| run(&["equiv", "--now", "1800000000", "--engine", engine, old, new]);
        for (old, new) in [
            ("x ?: 1", "ifThenElse(isUndefined(x), 1, x)"),
            ("Disk > 2*1024 && (A && B)", "(disk > 2048 && A) && B"),
            ("strcmp(A, B) > 3 || C", "!(3 >= strcmp(A, B)) || C"),
            ("regexp(\"^(a|ab)\", S)", "regexp(\"^a\", S)"),
            ("(Cpus > 8 && Cpus < 4) =?= true", "false"),
        ] {
            assert!(equiv(old, new).exits(0).out.starts_with("no difference found"), "{old}");
        }
        // Each pair differs, but in values that the search has no way to find.
        for (old, new) in [
            ("(X * 7919 % 1000003 == 123456) =?= true", "false"),
            (
                "regexp(\"^(....)-\\1$\", S) && size(S) > 2",
                "regexp(\"^(...)-\\1$\", S) && size(S) > 2",
            ),
            ("eval(strcat(Name, \" > 1000 * 3\"))", "eval(strcat(Name, \" > 1000 * 4\"))"),
        ] {
            assert!(equiv(old, new).exits(2).out.starts_with("Cannot tell"), "{old}");
        }
        equiv("a > 10G", "a > 10").exits(2);
        equiv("random(2) > 0", "true").exits(2);
    }
}

#[test]
fn the_engine_that_is_named_reads_and_confirms() {
    for (old, new, statuses) in
        [("a ?: 1 > 8", "a ?: (1 > 8)", [0, 1]), ("int(\"4K\") > Size", "4 > Size", [1, 0])]
    {
        run(&["equiv", "--engine", "23.0.3", old, new]).exits(statuses[0]);
        run(&["equiv", old, new]).exits(statuses[1]);
    }
}

#[test]
fn two_configurations_are_compared_knob_by_knob() {
    let old = "KEY = hunter2\nLEAST = 2\nSTART = TARGET.RequestCpus >= $(LEAST) && TARGET.Key != \"$(KEY)\"\n\
        PREEMPT = Load > 1\nDB_PASSWORD = hunter2\n";
    let new = old
        .replace("LEAST = 2", "LEAST = 4")
        .replace("Load > 1", "1 < Load")
        .replace("WORD = hunter2", "WORD = hunter3");
    let jobs: String = [1, 2, 3, 4]
        .map(|cpus| format!("RequestCpus = {cpus}\nKey = \"a\"\nRequirements = true\n\n"))
        .concat();
    let slot = "Start = false\nRequirements = Start\n";
    let files = [
        ("old.conf", old),
        ("new.conf", &new),
        ("slot", slot),
        ("jobs", &jobs),
        ("bad", "START = A B\n"),
    ];
    let equiv =
        |words: &str| on_files(["equiv", "--time", "5s", "--engine", "25.7.2"], words, &files);
    let ran = equiv("--json --config old.conf new.conf slot --against jobs").exits(1);
    let report = ran.json();
    assert_eq!(matches(&report), [4, 3, 1, 2, 0]);
    let names: Vec<_> = report["changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|change| &change["places"][0]["name"])
        .collect();
    assert_eq!(json!(names), json!(["START", "DB_PASSWORD"]));
    assert!(!ran.out.contains("hunter") && ran.out.contains("That comes of `LEAST`"), "{ran:?}");
    equiv("--config old.conf old.conf").exits(0);
    assert_eq!(
        equiv("--json --config old.conf bad").exits(1).json()["changes"][0]["harm"],
        "stops"
    );
    assert!(equiv("old.conf new.conf").exits(2).err.contains("--config OLD NEW"));
}

#[test]
fn a_witness_gives_no_value_to_the_attribute_that_is_edited() {
    let files = [("old", "START = Cpus > 1\n"), ("new", "START = START && Cpus > 1\n")];
    let equiv = ["equiv", "--time", "5s", "--engine", "25.7.2"];
    let report = on_files(equiv, "--json --config old new", &files).exits(1).json();
    let witness = &report["changes"][0]["witness"];
    assert_eq!(
        [&witness["attributes"], &witness["after"]],
        [&json!({"Cpus": "2"}), &json!("error")]
    );
}

#[test]
fn a_witness_may_lie_in_the_future() {
    let [old, new] =
        [1_830_000_000, 1_860_000_000].map(|end| format!("QDate < {end} && time() - QDate > 3600"));
    let witness = &equiv(&old, &new).exits(1).json()["witness"]["attributes"];
    let [queued, now] =
        ["QDate", "time()"].map(|name| witness[name].as_str().unwrap().parse::<i64>().unwrap());
    assert!((1_830_000_000..1_860_000_000).contains(&queued) && now - queued > 3600, "{witness}");
}

#[test]
fn no_edit_of_a_configuration_passes_unseen() {
    let slot = "HasCvmfs = true\nStart = true\nRequirements = Start\n";
    for (edit, status, lost) in [
        ("A = 1\nif «/! »defined A\nSTART = false\nendif", 1, 0),
        ("if $(Is«Startd/Schedd»)\nSTART = Memory > 1\nendif", 2, 0),
        ("if $(IsStartd)\nRANK = 1\n«KILL = A\nendif/endif\nKILL = A»", 1, 0),
        ("GPU = «false/true»\nif $(GPU)\nSTART = false\nendif", 1, 1),
        ("JOB_TRANSFORM_A @=end\nif defined MY.«A/B»\nSET C 1\nendif\n@end", 2, 0),
        ("JOB_TRANSFORM_A @=end\n«COPY A B\nSET A 1/SET A 1\nCOPY A B»\n@end", 2, 0),
        ("START = true || Owner == \"$ENV(«A/B»)\"", 1, 0),
        ("HasCvmfs = true\n«STARTD_ATTRS = HasCvmfs/»", 1, 1),
        ("STARTD.START = true\nSTART = «true/false»", 1, 0),
        ("Most = 5\nSTARTD_ATTRS = Most\nRANK = «MY.Most/5» > TARGET.Cpus", 0, 0),
        ("PW = \"hunter«2/3»\"\nCRED = hunter«2/3»", 1, 0),
        ("PW = \"hunter2\"\nRANK = TARGET.Key == $(PW) && Memory > «1/2»", 1, 0),
    ] {
        let [old, new] = [0, 1].map(|side| {
            let piece = |(at, own): (usize, &'static str)| {
                if at % 2 == 0 { own } else { own.split('/').nth(side).unwrap() }
            };
            edit.split(['«', '»']).enumerate().map(piece).collect::<String>()
        });
        let files = [
            ("old", &*old),
            ("new", &new),
            ("slot", slot),
            ("job", "Requirements = TARGET.HasCvmfs"),
        ];
        let ran =
            on_files(["equiv", "--json", "--config", "old", "new"], "slot --against job", &files);
        assert_eq!((ran.status, matches(&ran.json())[3]), (status, lost), "{edit}: {ran:?}");
        assert!(!ran.out.contains("hunter"), "{ran:?}");
    }
}
