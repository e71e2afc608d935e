//! A rewrite holds as it will be used, and the report shows no value that it does not need.

use std::fs;
use std::process::Command;

use super::{UPGRADE, of_config, on_files, rewrites};
use crate::harness::run_in;

/// The file after its patch.
fn patched(text: &[u8]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("my conf");
    fs::write(&file, text).unwrap();
    let upgrade =
        |more: &[&str]| run_in(&folder, &[&UPGRADE[..], more, &["--config", "my conf"]].concat());
    assert!(upgrade(&["--patch", "my conf"]).exits(2).err.contains("is one of the files to check"));
    upgrade(&["--patch", "patch"]).exits(1);
    assert_eq!(fs::read(&file).unwrap(), text);
    let patch =
        Command::new("patch").current_dir(&folder).args(["-s", "-p0", "-i", "patch"]).status();
    assert!(patch.unwrap().success());
    upgrade(&[]).exits(0);
    fs::read(&file).unwrap()
}

#[test]
fn a_patch_changes_nothing_but_the_expressions() {
    let file = |start: &str, size: &str| {
        let text = format!("START = Cpus ?: {start}\r\nT @=end\r\n  SET A Disk > {size}\r\n@end");
        [b"\xef\xbb\xbf# caf\xe9\r\n", text.as_bytes()].concat()
    };
    let after = patched(&file("1 \\\r\n# why \\\r\n   > 8", "1K"));
    assert_eq!(
        after.escape_ascii().to_string(),
        file("(1 \\\r\n# why \\\r\n   > 8)", "1024.0").escape_ascii().to_string()
    );
}

#[test]
fn a_string_in_brackets_keeps_its_escapes() {
    let transform =
        |test: &str| format!("JOB_TRANSFORM_Tag @=end\n[\n  set_N = {test};\n]\n@end\n");
    let after = patched(transform(r#"regexp("^u\\d+", Owner) && Prio ?: 0 > 5"#).as_bytes());
    assert_eq!(
        String::from_utf8(after).unwrap(),
        transform(r#"(regexp("^u\\d+", Owner) && Prio) ?: (0 > 5)"#)
    );
    let metrics = "// Site metrics\n\n[\n  Value = Idle ?: 0 + Held;\n  Scale = Disk / 1G;\n]\n";
    let report = of_config(metrics).exits(1).json();
    assert_eq!(rewrites(&report), ["Value:4 Idle ?: (0 + Held)", "Scale:5 Disk / 1073741824.0"]);
}

#[test]
fn a_rewrite_that_would_spoil_another_use_is_not_offered() {
    for (lines, expected) in [
        ("+WantMem = 4G\nrequest_memory = $(MY.WantMem)", "+WantMem:1 -"),
        ("+Size = 4K\noutput = $Fn(MY.Size).out", "+Size:1 -"),
        ("+Size = 4K\narguments = --size $(MY.Size)", "+Size:1 -"),
    ] {
        let ran = of_config(&format!("{lines}\nqueue\n")).exits(1);
        assert_eq!(rewrites(&ran.json()), [expected]);
    }
    let report =
        of_config("N = 4K\nSTART = Disk > $(N)\nSTARTD_CRON_A_ARGS = $(N)\n").exits(1).json();
    assert_eq!(rewrites(&report), ["N:1 -", "START:2 Disk > 4096.0"]);
}

#[test]
fn no_value_is_shown_that_the_change_does_not_need() {
    let job =
        "ClusterId = 1\nEnv = \"TOKEN=hunter2\"\nTag = regexp(\"TOKEN=.\", Env) && Prio ?: 0 > 5\n";
    for (text, status) in [
        (job, 1),
        ("ClusterId = 1\nEnv = \"hunter2\"\nA = [b = Env].b\n", 1),
        ("KEY = hunter2\nSTART = TARGET.Key == \"$(KEY)\" && Cpus ?: 1 > 8", 1),
        ("KEY = hunter2\nOK = Key == \"$(KEY)\" && Cpus ?: 1\nSTART = $(OK) > 8", 1),
        (
            "k = hunter2\n+G = false\nrequirements = TARGET.Key == \"$(k)\" && (MY.G ?: true)\nqueue",
            1,
        ),
        ("k = hunter2\n+S = \"4K\"\nrank = TARGET.Key == \"$(k)\" && int(S) > 9\nqueue", 1),
        ("START = true\nLOCAL_CONFIG_FILE = /opt/get --login user:hunter2 |", 2),
        ("START = $ENV(KEY:hunter2) + 1", 2),
        ("START = true\ninclude command : /opt/get hunter2", 2),
    ] {
        for words in ["--json --config file", "--config file"] {
            let ran = on_files(UPGRADE, words, &[("file", text)]).exits(status);
            assert!(!ran.out.contains("hunter2") && !ran.err.contains("hunter2"), "{ran:?}");
        }
    }
}
