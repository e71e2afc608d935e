//! Every line is checked, shown to be no expression, or named; and what is named is no pass.

use serde_json::Value;

use super::{UPGRADE, of_config, on_files, rewrites};

const ELVIS: &str = "START = Cpus ?: 1 > 8\n";
const MENDED: &str = "Cpus ?: (1 > 8)";
const SLOT: &str = "MyType = \"Machine\"\nName = \"slot1@a\"\nCpus = 4\nRequirements = true\n";

fn submit(lines: &str) -> String {
    format!("executable = /bin/true\n{lines}\nqueue\n")
}

fn names(report: &Value) -> Vec<String> {
    rewrites(report).iter().map(|item| item.split(':').next().unwrap().into()).collect()
}

#[test]
fn a_size_is_a_change_unless_its_knob_reads_units() {
    for (text, expected) in [
        ("MAX_HISTORY_LOG = 200M\nSUBMIT_MAX_PROCS_IN_CLUSTER = 10K".into(), &["MAX_HISTORY_LOG", "SUBMIT_MAX_PROCS_IN_CLUSTER"][..]),
        ("SLOT_TYPE_1 = cpus=1, memory=$INT(BIG)\nBIG = 2K".into(), &["BIG"]),
        ("MEMORY = 8G\nSLOT_TYPE_1 = memory=$(MEMORY)".into(), &["MEMORY"]),
        ("UNKNOWN = 3K".into(), &["UNKNOWN"]),
        (submit("max_transfer_input_mb = 2K"), &["max_transfer_input_mb"]),
        (submit("request_memory = 2G + 1"), &["request_memory"]),
        ("START = true\nSIZE = 2G\nSLOT_TYPE_1 = disk=$(SIZE)\nSTARTD_CRON_A_PERIOD = 5M\nMAX_STARTD_LOG = 10M".into(), &[]),
        (submit("mem = 4G\nrequest_memory = $(mem)\nbase = job-4G\noutput = $(base).out\nrank = 1"), &[]),
    ] {
        let report = of_config(&text).exits((!expected.is_empty()).into()).json();
        assert_eq!(names(&report), expected, "{text}");
        assert!(report["changes"].as_array().unwrap().iter().all(|change| change["harm"] == "stops"));
    }
}

#[test]
fn a_change_is_found_wherever_htcondor_reads_it() {
    let many: String = (0..510).map(|number| format!(" && A{number} > {number}")).collect();
    for (text, expected) in [
        (
            submit("requirements = Name != \"x\" && Memory > 2K"),
            vec!["requirements:2 Name != \"x\" && Memory > 2048.0".into()],
        ),
        (format!("STARTD_ATTRS = HasA, \\\n#  HasB\n{ELVIS}"), vec![format!("START:3 {MENDED}")]),
        (
            "FLOOR =\nSTART = Memory > $(FLOOR:2K)".into(),
            vec!["START:2 Memory > $(FLOOR:2048.0)".into()],
        ),
        (
            format!("{ELVIS}STARTD.START = ($(START)) && true\nSTART = true"),
            vec![format!("START:1 {MENDED}")],
        ),
        (
            "A = real(\"1\")\nB = real(\"2\")\nC = real(\"3\")\nD = real(\"4G\")".into(),
            vec!["D:4 4294967296.0".into()],
        ),
        (
            "STRICT_CLASSAD_EVALUATION = true\nSTART = Mode == 010".into(),
            vec!["START:2 Mode == 8".into()],
        ),
        (
            submit(
                "arguments = -m $$([Memory / 2 ?: 512])\nrequirements = eval(\"Cpus ?: 1 > 8\")\nrank = int(\"4K\") > Memory",
            ),
            vec![
                "arguments: $$() 1:2 (Memory / 2) ?: 512".into(),
                format!("requirements:3 eval(\"{MENDED}\")"),
                "rank:4 4096 > Memory".into(),
            ],
        ),
        (submit("+Size = \"4K\"\nrank = int(MY.Size)"), vec!["rank:3 -".into()]),
        (
            submit("+NeedsGpu = false\nrequirements = (MY.NeedsGpu ?: true)"),
            vec!["requirements:3 -".into()],
        ),
        (format!("START = (Cpus ?: 1 > 8){many}"), vec![format!("START:1 ({MENDED}){many}")]),
        (
            format!("START = {} && (Cpus ?: 1 > 8){}", &many[4..], many.repeat(5)),
            vec!["START:1 -".into()],
        ),
        (format!("use ROLE : Execute\nX = $(LOG)/x\n{ELVIS}"), vec![format!("START:3 {MENDED}")]),
    ] {
        assert_eq!(rewrites(&of_config(&text).exits(1).json()), expected, "{text}");
    }
}

#[test]
fn the_negotiator_is_given_the_ads_own_attributes() {
    of_config(&submit("+NeedsGpu = true\nrequirements = (MY.NeedsGpu ?: true)")).exits(0);
    for (value, status) in [("false", 1), ("true", 0)] {
        let job = format!(
            "ProcId = 0\nNeedsGpu = {value}\nRequirements = TARGET.Cpus > 1 && (NeedsGpu ?: true)\n"
        );
        on_files(UPGRADE, "job", &[("job", &job)]).exits(status);
    }
}

#[test]
fn a_policy_is_tried_with_the_strings_that_only_the_ads_hold() {
    let transform = "JOB_TRANSFORM_NAMES = A\nJOB_TRANSFORM_A @=end\n  EVALSET Foo real(Sz)\n@end";
    for (config, size, status) in [
        (transform, "10K", 1),
        (transform, "10", 0),
        ("SYSTEM_PERIODIC_HOLD = Owner == \"x\" || int(MY.Sz) > 100", "10K", 1),
        ("START = eval(TARGET.Sz)", "Cpus ?: 1 > 8", 1),
        ("START = TARGET.Sz == \"big\"", "10K", 0),
    ] {
        let job = format!("ProcId = 0\nOwner = \"unneeded\"\nSz = \"{size}\"\n");
        let ran = on_files(
            UPGRADE,
            "--against job --config config",
            &[("config", config), ("job", &job)],
        );
        let report = ran.exits(status).out;
        assert!(!["unneeded", "10K", "Cpus"].iter().any(|own| report.contains(own)), "{report}");
    }
}

#[test]
fn chance_hides_no_change() {
    for (text, status) in [
        ("START = random(10) + splitTime(4000000000).Year > 2000", 1),
        ("START = random(splitTime(4000000000).Year) > 100", 1),
        ("START = userMap(\"a\", Owner) == \"b\" && random() < 0.5", 0),
        ("START = eval(\"random(10)\") + splitTime(4000000000).Year > 2000", 2),
    ] {
        of_config(text).exits(status);
    }
}

#[test]
fn each_dump_and_each_branch_counts() {
    let dump = |start: &str| format!("# Configuration from machine: m\n{start}");
    let (worker, manager) = (dump(ELVIS), dump("START = True\n"));
    let both = worker.clone() + &manager;
    let main = "BIG = 1\nif defined BIG\n  include : big\nelse\n  include : small\nendif\n";
    for (given, files) in [
        ("worker manager", &[("worker", &*worker), ("manager", &manager)][..]),
        ("both", &[("both", &both)]),
        ("main", &[("main", main), ("big", ELVIS), ("small", "START = true\n")]),
        (".", &[("10-policy", ELVIS), ("probe.sh", "#!/bin/sh\nSTART=1\n")]),
    ] {
        let report = on_files(UPGRADE, &format!("--json --config {given}"), files).exits(1).json();
        assert_eq!(names(&report), ["START"], "{given}");
    }
    assert!(of_config(&manager).exits(0).out.contains("-subsystem STARTD -dump"));
}

#[test]
fn what_may_hold_a_change_and_was_not_checked_is_no_pass() {
    for (text, why) in [
        ("include : absent", "which could not be read"),
        (&*format!("X @=end\nfoo\n@edn\n{ELVIS}"), "A block that never ends"),
        ("SYSTEM_PERIODIC_HOLD = <%= @hold %>", "has not been rendered"),
        ("MAX_JOBS_RUNNING = {{ limit }}", "has not been rendered"),
        ("START = Memory > $(ELSEWHERE)", "could not be expanded"),
        ("START = Memory > $(DETECTED_CPUS)K", "could not be expanded"),
        (&*format!("START = true\n{}", "START = $(START) && Cpus\n".repeat(70)), "only 64 deep"),
        ("LOCAL_CONFIG_DIR = /nowhere/config.d", "also reads what `LOCAL_CONFIG_DIR` names"),
        ("use ROLE : Nonesuch", "has the template"),
        ("LIMIT = Memory-4G", "a name or a path"),
        ("START true", "no definition"),
    ] {
        let report = of_config(&format!("RANK = 0\n{text}\n")).exits(2).json();
        let open = |note: &&Value| note["may_hold_a_change"] == true;
        let note = report["not_checked"].as_array().unwrap().iter().find(open).unwrap();
        assert!(note["what"].as_str().unwrap().contains(why), "{text}: {note}");
    }
    of_config("#!/bin/sh\nLIMIT=4\nadd_line START \"Cpus ?: 1 > $LIMIT\"\n").exits(2);
    let files =
        [("slot", SLOT), ("jobs", "Error: communication error\nCEDAR:6001:Failed to connect\n")];
    assert!(
        on_files(UPGRADE, "slot --against jobs", &files).exits(2).err.contains("this is no job")
    );
    let resaved = r#"[{"MyType":"Machine","Cpus":4,"Start":"/Expr(Cpus ?: 1 > 8)/"}]"#;
    assert!(
        on_files(UPGRADE, "ads", &[("ads", resaved)]).exits(2).err.contains("lost its backslashes")
    );
}

#[test]
fn a_policy_that_does_not_parse_today_leads_with_its_column() {
    let dump = "# Configuration from machine: m\nFAST = Busy < 1.0/$(RATE) && x\n";
    for (text, line, column) in [
        ("\nSTART = (TARGET.Cpus > 4) \\\n  (TARGET.Urgent =!= true)".into(), 3, 3),
        ("\nSYSTEM_PERIODIC_HOLD = $(JobUniverse != 7) && Stale".into(), 2, 24),
        (format!("{dump}START = Healthy && ($(FAST))"), 3, 21),
        ("STARTD_ATTRS = RELEASE\nRELEASE = 5.1.0".into(), 2, 14),
    ] {
        let report = of_config(&format!("{text}\nRANK = Cpus ?: 1 + 1\n")).exits(1).json();
        let (first, place) = (&report["changes"][0], &report["changes"][0]["places"][0]);
        assert_eq!(first["harm"], "unparsable", "{text}");
        assert_eq!([&place["line"], &place["column"]], [line, column], "{text}");
    }
    of_config("WANT_HOLD_MORE = || Urgent\nWANT_HOLD = Late $(WANT_HOLD_MORE)").exits(0);
}

#[test]
fn what_stops_the_schedd_comes_before_lost_matches() {
    let slot = SLOT.replace("true", "Cpus ?: 1 > 8");
    let job = "ClusterId = 1\nProcId = 0\nRequirements = true\nPeriodicHold = DiskUsage > 10M\n";
    let log = "107 1 CreationTimestamp 5\n105 \n101 01.-1 Job Machine\n103 01.-1 Requirements true\n\
        103 01.-1 PeriodicHold DiskUsage > 10M\n101 1.0 Job Machine\n103 1.0 ProcId 0\n106 \n";
    for (text, line) in [(job, 4), (log, 5)] {
        let files = [("slot", &*slot), ("jobs", text)];
        let report = on_files(UPGRADE, "--json slot --against jobs", &files).exits(1).json();
        let [first, second] = &report["changes"].as_array().unwrap()[..] else {
            panic!("{report}")
        };
        assert_eq!([&first["harm"], &second["harm"]], ["stops", "loses-matches"]);
        assert!(first["what"].as_str().unwrap().starts_with("The upgraded schedd may not start"));
        assert_eq!(first["places"][0]["line"], line);
    }
    // The schedd parses the records of a job that has left, too.
    let gone = format!("{log}102 1.0\n102 01.-1\n");
    let report = on_files(UPGRADE, "--json slot --against log", &[("slot", SLOT), ("log", &gone)])
        .exits(1)
        .json();
    assert_eq!((&report["changes"][0]["harm"], &report["pairs"]), (&"stops".into(), &0.into()));
}

#[test]
fn a_pass_says_that_only_the_language_was_checked() {
    let routes = "JOB_ROUTER_ENTRIES @=end\n[ name = \"Short\"; Requirements = TARGET.Queue =?= \"short\"; ]\n@end\n";
    assert!(of_config(routes).exits(0).out.contains("condor_upgrade_check"));
}

#[test]
fn a_value_is_followed_into_templates_items_counts_and_conditions() {
    let template =
        "SUBMIT_TEMPLATE_big @=end\n  requirements = TARGET.Disk > $(1:0) + SIZE\n@end\n";
    for (files, status) in [
        (vec![template.replace("SIZE", "4G")], 1),
        (vec![submit("use template : big(4G)"), template.replace("SIZE", "1")], 1),
        (vec![submit("use template : big(4)"), template.replace("SIZE", "1")], 0),
        (vec!["+A = $(m:1)\nqueue m from sizes".into()], 1),
        (vec!["request_memory = $(m)\nqueue m from sizes".into()], 0),
        (vec!["m = 1\n+A = $(m)\nqueue m from absent".into()], 2),
        (vec!["m = 1\nSET A $(m)\nTRANSFORM m from sizes".into()], 2),
        (vec![submit("request_memory = 4G\narguments = -Xmx$INT(request_memory)")], 1),
        (vec![submit("request_memory = 1e3M")], 1),
        (vec![submit("request_memory = 4GB")], 0),
        (vec!["rank = 1\nqueue 2 ?: 1 + 1".into()], 1),
        (vec!["RANK = 1\nif $INT(1 ?: 0 - 1)\nendif".into()], 1),
        (vec!["EVALSET A int(strcat(Memory, \"K\"))".into()], 1),
        (vec!["SET Code \"Memory ?: 1 + 2\"\nEVALSET A eval(Code)".into()], 1),
        (vec!["105\n103 01.-1 X 4G\n103 1.0 X 1\n106\n".into()], 1),
        (vec!["RANK = 1\nJOB_DEFAULT_REQUESTMEMORY = 2G\nAPI_KEY = 12345678b".into()], 0),
    ] {
        let given = ["first", "second"].into_iter().zip(files.iter().map(String::as_str));
        let words = ["--config", "first", "second"][..=files.len()].join(" ");
        let ran =
            on_files(UPGRADE, &words, &given.chain([("sizes", "1\n4G\n")]).collect::<Vec<_>>());
        assert_eq!(ran.status, status, "{files:?}: {ran:?}");
    }
}

#[test]
fn a_branch_counts_only_for_the_release_that_can_take_it() {
    let hold = "SYSTEM_PERIODIC_HOLD";
    for (text, status) in [
        (format!("if version >= 24.0\n{ELVIS}endif"), 0),
        ("if version >= 24.0\nSTART = Disk > 4G\nendif".into(), 1),
        ("if version < 24.0\nL = 4G\nelse\nL = 4294967296\nendif\nSTART = Disk > $(L)".into(), 0),
        ("if version < 24.0\nL = 4\nelse\nL = 4G\nendif\nSTART = Disk > $(L)".into(), 1),
        ("if version < 24.0\nL = 4\nelse\nL = 5\nendif\nSTART = Disk ?: 1 > $(L)".into(), 1),
        (format!("if defined {hold}\n{hold} = $({hold}) || A > 1\nelse\n{hold} = A > 1\nendif"), 0),
        (
            format!("if defined {hold}\n{hold} = $({hold}) || A > 1K\nelse\n{hold} = A > 1\nendif"),
            1,
        ),
        (format!("{hold} = $({hold}) || A > 1"), 2),
        ("use POLICY : Hold_If_Runtime_Exceeds(3600)".into(), 0),
        ("use POLICY : Hold_If_Runtime_Exceeds(4K)".into(), 1),
    ] {
        let ran = of_config(&format!("RANK = 0\n{text}\n"));
        assert_eq!(ran.status, status, "{text}: {ran:?}");
    }
}
