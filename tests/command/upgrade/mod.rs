//! `upgrade`, and `check` on an upgrade.

mod accounts;
mod edits;
mod newest;
mod patches;

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::harness::{CHECKOUT, Ran, command, finish, run_in};

const UPGRADE: [&str; 5] = ["upgrade", "--from", "23.0.3", "--to", "25.7.2"];
const CHECK: [&str; 5] = ["check", "--left", "libclassad@23.0.3", "--right", "libclassad@25.7.2"];

/// Runs a command. An upgrade must have the same items on a machine that has no library and no tool,
/// unless its report there names something more that may hold a change.
fn also_without_libraries(folder: &Path, words: &[&str]) -> Ran {
    let ran = run_in(folder, words);
    if words.starts_with(&UPGRADE) && words.contains(&"--json") && !ran.out.is_empty() {
        let (cache, mut bare) = (tempfile::tempdir().unwrap(), command(folder, words));
        let bare = finish(bare.env("PATH", "").env("CLASSAD_DIFF_CACHE", cache.path()));
        let [(real, open), (ours, more)] = [&ran, &bare].map(|own| {
            let report = own.json();
            let notes = report["not_checked"].as_array().unwrap();
            (
                report["changes"].clone(),
                notes.iter().filter(|own| own["may_hold_a_change"] == true).count(),
            )
        });
        assert!(real == ours || more > open, "{}\n{}", ran.out, bare.out);
    }
    ran
}

/// Runs among the fixtures.
fn on_fixtures(command: [&str; 5], words: &str) -> Ran {
    let words: Vec<_> = command.into_iter().chain(words.split(' ')).collect();
    also_without_libraries(format!("{CHECKOUT}/tests/fixtures/upgrade").as_ref(), &words)
}

fn on_files(command: [&str; 5], words: &str, files: &[(&str, &str)]) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    let words: Vec<_> = command.into_iter().chain(words.split(' ')).collect();
    also_without_libraries(folder.path(), &words)
}

fn of_config(text: &str) -> Ran {
    on_files(UPGRADE, "--json --config conf", &[("conf", text)])
}

/// Each change as `name:line rewrite`, in the order of the lines.
fn rewrites(report: &Value) -> Vec<String> {
    let mut changes: Vec<_> = report["changes"].as_array().unwrap().iter().collect();
    changes.sort_by_key(|change| change["places"][0]["line"].as_u64());
    let each = |change: &&Value| {
        let (place, rewrite) = (&change["places"][0], change["rewrite"].as_str().unwrap_or("-"));
        format!("{}:{} {rewrite}", place["name"].as_str().unwrap(), place["line"])
    };
    changes.iter().map(each).collect()
}

fn matches(report: &Value) -> [u64; 5] {
    ["pairs", "matches_before", "matches_after", "matches_lost", "matches_gained"]
        .map(|field| report[field].as_u64().unwrap())
}

#[test]
fn matches_are_made_as_the_negotiator_makes_them() {
    for command in [CHECK, UPGRADE] {
        for words in [
            "negotiator-slot.long --against negotiator-job.long",
            "negotiator-job.long --against negotiator-slot.long",
        ] {
            let report = on_fixtures(command, &format!("--json {words}")).exits(1).json();
            assert_eq!(matches(&report), [1, 1, 0, 1, 0]);
        }
        let slot =
            "Requirements = false\nNegotiatorRequirements = 1 ?: 1 > 8\nRank = 1 ?: 1 == 1\n";
        let files = [("slot", slot), ("job", "Requirements = true")];
        let report = on_files(command, "--json slot --against job", &files).exits(1).json();
        assert_eq!(matches(&report), [1, 1, 0, 1, 0]);
    }
    let report =
        on_fixtures(UPGRADE, "--json negotiator-slot.long --against negotiator-job.long").json();
    let change = &report["changes"][0];
    assert_eq!(
        change["witness"]["text"],
        "with RunAnywhere = false: was a match, becomes no match"
    );
    assert_eq!((&change["places"][0]["line"], &change["matches_lost"]), (&json!(4), &json!(1)));
}

#[test]
fn ads_are_one_kind_only_if_they_agree_in_all_that_is_read() {
    // No policy names the attribute that decides, and every job has values of its own.
    let job =
        |number: usize| format!("Id = {number}\nKey7 = {}\nRequirements = true\n\n", number % 3);
    let jobs: String = (0..300).map(job).collect();
    let slot =
        |number| format!("N = {number}\nRequirements = TARGET[strcat(\"Key\", N)] ?: 0 > 1\n\n");
    let files = [("slots", &*(slot(7) + &slot(8))), ("jobs", &jobs)];
    for command in [CHECK, UPGRADE] {
        let report = on_files(command, "--json slots --against jobs", &files).exits(1).json();
        assert_eq!(matches(&report), [600, 200, 100, 100, 0]);
    }
    // This looks at an attribute without evaluating it.
    let jobs =
        ["1", "1 + 0"].map(|a| format!("A = {a}\nRequirements = unparse(A) == \"1\"\n")).join("\n");
    let report = on_files(
        UPGRADE,
        "--json slot --against jobs",
        &[("slot", "Requirements = true"), ("jobs", &jobs)],
    );
    assert_eq!(matches(&report.json()), [2, 1, 1, 0, 0]);
}

#[test]
fn one_and_true_are_the_same_rank() {
    for (rank, is_changed) in [("X ?: 1 == 1", false), ("X ?: 1 + 1", true)] {
        let slot = format!("X = 1\nRequirements = true\nRank = {rank}\n");
        let files = [("slot", &*slot), ("job", "Requirements = true")];
        let checked = on_files(CHECK, "--json slot --against job", &files).json();
        let has_rank = checked["differences"]
            .as_array()
            .unwrap()
            .iter()
            .any(|change| change["effect"] == "rank");
        let report = on_files(UPGRADE, "--json slot --against job", &files).json();
        assert_eq!([has_rank, report["ranks_changed"] == 1], [is_changed; 2], "{rank}");
    }
}

#[test]
fn an_old_dump_is_matched_at_its_own_time() {
    let words = "--json old-dump-slot.long --against old-dump-job.long";
    let checked = on_fixtures(CHECK, words).exits(1);
    assert!(
        checked.err.contains("saved on 2020-09-13") && checked.err.contains("--now 1600000000")
    );
    assert!(!on_fixtures(CHECK, &format!("{words} --now 1600000000")).err.contains("saved on"));
    let report = on_fixtures(UPGRADE, words).exits(1).json();
    assert_eq!(report["clock"], json!({"now": 1_600_000_000, "source": "ads"}));
    // The older negotiator takes a zero on the left of `?:` for missing, and so matches it too.
    assert_eq!(matches(&report), [1, 1, 1, 0, 0]);
    assert_eq!(
        matches(&on_fixtures(UPGRADE, &format!("{words} --now 1700000000")).json()),
        [1, 0, 0, 0, 0]
    );
}

#[test]
fn values_are_compared_with_the_cache_on_and_off() {
    let first = |cache| {
        let command = ["eval", "--engine", "libclassad", "--cache", cache];
        on_fixtures(command, "cached.long")
            .exits(0)
            .out
            .lines()
            .find(|line| line.starts_with("First"))
            .unwrap()
            .to_owned()
    };
    assert_eq!([first("off"), first("on")], ["First = 2048", "First = undefined"]);
    let report =
        on_files(UPGRADE, "--json ad", &[("ad", "A = [b = C].b\nC = 0\nD = A\n")]).exits(1).json();
    assert_eq!(rewrites(&report), ["A:1 -"]);
    assert!(report["changes"][0]["what"].as_str().unwrap().contains("cache is on"));
}

#[test]
fn a_configured_attribute_is_compared_with_the_cache_on() {
    let advertised = "Foo = [b = c].b\nSTARTD_ATTRS = Foo\n";
    for text in [advertised, "START = [b = Memory].b > 1024\n"] {
        let report = of_config(text).exits(1).json();
        assert!(report["changes"][0]["what"].as_str().unwrap().contains("cache is on"), "{report}");
        of_config(&format!("{text}ENABLE_CLASSAD_CACHING = false\n")).exits(0);
    }
    let without_libraries = ["upgrade", "--from", "rust@23.0", "--to", "rust@25.7"];
    let ran = on_files(without_libraries, "--config conf", &[("conf", advertised)]).exits(2);
    assert!(ran.out.contains("names in nested ads"), "{ran:?}");
}

#[test]
fn an_expression_without_its_backslashes_is_not_passed_in_silence() {
    for command in [CHECK, UPGRADE] {
        let ran = on_fixtures(command, "../saved/resaved.json --against any-job.long");
        assert!(
            ran.err.contains("has lost its backslashes") && ran.err.contains("sed "),
            "{ran:?}"
        );
    }
}

#[test]
fn a_size_is_blamed_for_the_rest_of_its_line_and_for_nothing_else() {
    for command in [CHECK, UPGRADE] {
        let ran = on_fixtures(command, "suffix.long").exits(1);
        assert!(
            ran.out.contains("25.7.2 reads `DiskUsage > 10`, and drops the rest of the line"),
            "{ran:?}"
        );
    }
    let checked = on_fixtures(CHECK, "--json two-causes.long").exits(1).json();
    let causes = checked["causes"].as_array().unwrap();
    let elvis =
        causes.iter().find(|cause| cause["signature"] == "value/parse/precedence:?:").unwrap();
    assert_eq!(elvis["attributes"], json!(["C"]));
    let report = on_fixtures(UPGRADE, "--json two-causes.long").exits(1).json();
    assert_eq!(
        rewrites(&report),
        ["A:2 Disk > 10737418240.0", "B:3 Mem > 2097152.0", "C:4 x ?: (0 > 1)"]
    );
}

#[test]
fn a_dump_of_configuration_is_for_upgrade() {
    assert!(
        on_fixtures(CHECK, "../saved/config-dump.txt").exits(2).err.contains("upgrade --config")
    );
    let report = on_fixtures(UPGRADE, "--json --config ../saved/config-dump.txt").exits(1).json();
    assert_eq!(
        rewrites(&report),
        ["START:5 Cpus ?: (1 > 8)", "WANT_HOLD:6 DiskUsage > 10737418240.0"]
    );
    assert_eq!(report["changes"][1]["witness"]["text"], "with Cpus = 1: was 1, becomes false");
    assert_eq!(report["passed_over"], 2);
}

#[test]
fn a_macro_that_is_mended_may_leave_its_user_changed() {
    let report = on_fixtures(UPGRADE, "--json --config ../saved/site.conf").exits(1).json();
    let expected = [
        "SMALL:2 Cpus ?: (1 < 4)",
        "START:3 Cpus ?: (1 < 4 && TARGET.Owner =!= \"nobody\")",
        "WANT_HOLD:5 DiskUsage > 10737418240.0 && JobStatus == 2",
        "JOB_TRANSFORM_Memory: SET RequestMemory:8 (TARGET.SlotMemory * 9 / 10) ?: Fallback",
    ];
    assert_eq!(rewrites(&report), expected);
    assert_eq!(report["changes"][1]["places"][0]["used_by"], json!(["START"]));
}

#[test]
fn a_macro_is_tried_with_each_definition_that_may_count() {
    let branches = |one: &str, other: &str| format!("if defined X\n{one}\nelse\n{other}\nendif\n");
    let lim = branches("lim = 8G", "lim = 5");
    for (text, expected) in [
        (
            branches("START = Gpu ?: false", "START = true") + "START = $(START) && Memory > 5",
            "START:6 -",
        ),
        (
            branches("B = Cpus ?: 1", "B = Cpus") + "START = ($(B)) ?: 1 > 8",
            "START:6 ($(B)) ?: (1 > 8)",
        ),
        ("B = Cpus\nSTARTD.B = 8G\nSTART = $(B) > 8".into(), "STARTD.B:2 8589934592.0"),
        ("B = 8\nSTARTD.B = 8G\nSTARTD.START = Disk > $(B)".into(), "STARTD.B:2 8589934592.0"),
        (lim.clone() + "START = Disk > $(lim)", "lim:2 8589934592.0"),
        (branches("lim = 8", "lim = 2") + "START = Disk > $(lim)G", "START:6 -"),
        (format!("T @=end\n{lim}SET A Disk > $(lim)\n@end"), "T: lim:3 8589934592.0"),
        ("n = 2G\nperiodic_hold = Disk > $(n)\nqueue\nn = 5\nqueue".into(), "n:1 2147483648.0"),
    ] {
        let report = of_config(&text).exits(1).json();
        assert_eq!(rewrites(&report), [expected], "{text}");
    }
}

#[test]
fn a_rewrite_keeps_the_macros_that_have_no_value() {
    for (text, expected) in [
        (
            "SMALL = Cpus ?: 1 < $(CORES)\nSTART = $(SMALL) && Ok",
            &["SMALL:1 Cpus ?: (1 < $(CORES))", "START:2 Cpus ?: (1 < $(CORES) && Ok)"][..],
        ),
        ("N = 4\nROUTES = [ a = x ?: $(N) + $(MORE) ]", &["ROUTES: a:2 x ?: ($(N) + $(MORE))"]),
        ("N = b = 1;\nROUTES = [ $(N) a = x ?: 1 + $(MORE) ]", &["ROUTES: a:2 x ?: (1 + $(MORE))"]),
    ] {
        let report = of_config(text).exits(1).json();
        assert_eq!(rewrites(&report), expected, "{text}");
    }
}

#[test]
fn a_file_that_was_given_is_not_asked_for_and_an_attribute_has_no_units() {
    let files = [("conf", "START = true\nLOCAL_CONFIG_FILE = /etc/more\n"), ("more", "RANK = 1\n")];
    on_files(UPGRADE, "--config conf more", &files).exits(0);
    on_files(UPGRADE, "--config conf", &files).exits(2);
    let text = "STARTD_ATTRS = Scratch\nSLOT1_Scratch = 1K\nSTARTD.Scratch = 2K\n";
    let report = of_config(text).exits(1).json();
    assert_eq!(rewrites(&report), ["SLOT1_Scratch:2 1024.0", "STARTD.Scratch:3 2048.0"]);
}

#[test]
fn every_kind_of_configuration_is_read_however_it_was_saved() {
    let text = include_str!("../../fixtures/upgrade/router.conf");
    for saved in [text.into(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
        let report = of_config(&saved).exits(1).json();
        let expected = [
            "SCRATCH:5 2147483648.0",
            "SHARE:8 Cpus ?: (1 + $(LIMIT))",
            "KILL:12 $(MaxTime) ?: (10 < Age)",
            "SUSPEND:16 Gpus ?: (0 > 1)",
            "CONTINUE:20 Load ?: (0 < 0.5)",
            "JOB_ROUTER_ROUTE_Site: REQUIREMENTS:27 WantRoute ?: (false == true)",
            "JOB_ROUTER_ROUTE_Site: EVALSET Disk:28 RequestDisk + 1048576.0",
            "JOB_ROUTER_ENTRIES: eval_set_Memory:31 (Memory * 95 / 100) ?: 2000",
        ];
        assert_eq!(rewrites(&report), expected);
        let left = report["not_checked"].to_string();
        assert!(left.contains("`$(MaxTime)`, which could not be expanded"), "{left}");
    }
}

#[test]
fn a_submit_file_has_macros_of_its_own_and_ads_may_follow_it() {
    let submit = "executable = /bin/true\nrequest_memory = 2G\nn = 3\n+Size = 2K\nperiodic_remove = Runs ?: 0 > $(n)\nqueue\n";
    let files = [
        ("job.sub", submit),
        ("conf", "N = 9\nSTART = true\n"),
        ("slots", "Name = \"a\"\nB = 1K\n"),
    ];
    let report = on_files(UPGRADE, "--json --config job.sub conf slots", &files).exits(1).json();
    assert_eq!(
        rewrites(&report),
        ["B:2 1024.0", "+Size:4 2048.0", "periodic_remove:5 Runs ?: (0 > $(n))"]
    );
}

#[test]
fn the_rewrites_leave_nothing_to_report_and_nothing_is_no_pass() {
    let mended = "START = Cpus ?: (1 < 4 && TARGET.Owner =!= \"nobody\")\nWANT_HOLD = DiskUsage > 10737418240.0\nA = $(B)\nB = $(A)\n";
    assert!(
        on_files(UPGRADE, "--config conf", &[("conf", mended)])
            .exits(0)
            .out
            .contains("changes nothing that was checked")
    );
    on_files(UPGRADE, "--config conf", &[("conf", "LOG = /var/log\n")]).exits(2);
    on_files(UPGRADE, "--config nowhere", &[]).exits(2);
    on_files(UPGRADE, "--json", &[]).exits(2);
}

#[test]
fn an_expression_is_read_as_it_is_written_in_every_form() {
    for ad in [
        "[A = X ?: \"a\\\\b\" == Y]",
        r#"{"A": "\/Expr(X ?: \"a\\\\b\" == Y)\/"}"#,
        r#"<c><a n="A"><e>X ?: &quot;a\\b&quot; == Y</e></a></c>"#,
    ] {
        let report = on_files(UPGRADE, "--json ad", &[("ad", ad)]).exits(1).json();
        assert_eq!(rewrites(&report), ["A:1 X ?: (\"a\\b\" == Y)"], "{ad}");
    }
}

#[test]
fn a_bad_line_costs_only_itself_and_equal_expressions_are_one_item() {
    let slot = |owner| {
        format!(
            "Owner = \"{owner}\"\nBad = (1 +\nno attribute\nRequirements = TARGET.X ?: 1 > 8\n\n"
        )
    };
    let slots = slot("ann") + &slot("bo").replace("?: ", "?:") + &slot("ann");
    let files = [
        ("slots", &*slots),
        ("jobs", "X = 2\nRequirements = true\n\nX = 9\nRequirements = true\n"),
    ];
    let report = on_files(UPGRADE, "--json slots --against jobs", &files).exits(1).json();
    assert_eq!(matches(&report), [6, 6, 3, 3, 0]);
    let [change] = &report["changes"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!([&change["ads"], &change["matches_lost"], &change["places"][1]["line"]], [3, 3, 9]);
    assert_eq!(report["not_checked"].as_array().unwrap().len(), 7);
    assert!(on_files(UPGRADE, "slots", &files).out.contains("ann (2 ads), bo (1 ad)"));
}

#[test]
fn a_witness_gets_past_a_dozen_clauses() {
    let clauses: String = (0..12).map(|n| format!("A{n} == {} && ", 100 + n)).collect();
    let report = of_config(&format!("START = {clauses}(X ?: 1 > 8)")).json();
    let witness = &report["changes"][0]["witness"];
    assert_eq!(
        [&witness["attributes"]["A11"], &witness["before"], &witness["after"]],
        ["111", "true", "false"]
    );
}

#[test]
fn the_report_shows_no_secret_and_keeps_the_user_s_text_as_text() {
    let ad = "Name = \"<b>`x`</b>\u{1b}[2J\"\nClaimId = \"hunter2\"\nA = ClaimId ?: \"```\" == \"[a](b)\"\n";
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("ad"), ad).unwrap();
    let ran =
        run_in(&folder, &[&UPGRADE[..], &["ad", "--markdown", "report.md"]].concat()).exits(1);
    let markdown = fs::read_to_string(folder.path().join("report.md")).unwrap();
    for text in [&ran.out, &markdown] {
        assert!(!text.contains("hunter2") && !text.contains('\u{1b}'), "{text}");
    }
    assert!(markdown.contains("````\nClaimId ?: (\"```\" == \"[a](b)\")\n````"), "{markdown}");
    assert!(markdown.contains("of `<b>'x'</b>"), "{markdown}");
}
