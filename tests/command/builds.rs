//! Somebody's own build of libclassad: where it may lie, what it is called, and which bugs it has.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use classad_oracle::Installation;

use crate::harness::{run, run_in, run_on};
use crate::mutant::mutant;

fn stock() -> Installation {
    Installation::release("25.7.2").unwrap()
}

fn label(engine: &str) -> String {
    let checked = run(&["check", "--json", "--right", engine, "-e", "1"]).exits(0).json();
    checked["engines"][1].as_str().unwrap().into()
}

/// Links to the stock libraries and headers, in these folders.
fn arrange(root: &Path, libraries: &str, headers: &str) {
    for (folder, target) in [(libraries, "lib"), (&format!("{headers}/classad"), "include/classad")]
    {
        fs::create_dir_all(root.join(folder).parent().unwrap()).unwrap();
        symlink(stock().prefix().join(target), root.join(folder)).unwrap();
    }
}

#[test]
fn the_release_is_known_in_every_layout() {
    let folder = tempfile::tempdir().unwrap();
    for (name, libraries, headers) in [
        ("a", "lib64", "include"),
        ("b c", "lib/condor", "include/condor"),
        ("d,e", "lib", "include"),
    ] {
        let root = folder.path().join(name);
        arrange(&root, libraries, headers);
        for path in [root.clone(), root.join(libraries).join("libclassad.so")] {
            assert_eq!(label(&format!("libclassad:{}", path.display())), "libclassad@25.7.2");
        }
    }
}

#[test]
fn a_build_tree_needs_its_headers_named_and_lacks_the_utilities() {
    let (folder, stock) = (tempfile::tempdir().unwrap(), stock());
    let library = folder.path().join("src/classad/libclassad.so");
    fs::create_dir_all(library.parent().unwrap()).unwrap();
    fs::copy(stock.library_directory().join("libclassad.so"), library).unwrap();
    let tree = format!("libclassad:{}", folder.path().display());
    assert!(run(&["check", "--right", &tree, "-e", "1"]).exits(2).err.contains(",include=DIR"));
    let engine = format!("{tree},include={}/include,name=mine", stock.prefix().display());
    let ran = run(&[
        "run", "--json", "--count", "5000", "--jobs", "1", "--seed", "1", "--right", &engine,
    ]);
    let summary = ran.json();
    assert!(ran.err.contains("lacks 21 functions") && ran.status == 0, "{ran:?}");
    assert_eq!(summary["engines"][1], "libclassad@25.7.2-bare+mine");
    assert!(summary["without"].as_array().unwrap().contains(&"call:split".into()));
}

#[test]
fn a_changed_library_of_the_same_size_and_a_changed_header_are_each_noticed() {
    let folder = tempfile::tempdir().unwrap();
    let prefix = folder.path().join("build");
    let engine = mutant(&prefix);
    let size = || run(&["check", "--right", &engine, "-e", "size({1})"]);
    let name = label(&engine);
    size().exits(1);

    let library = "lib/libclassad.so.25.7.2";
    fs::copy(stock().prefix().join(library), prefix.join(library)).unwrap();
    assert_ne!(label(&engine), name);
    size().exits(0);

    fs::remove_file(prefix.join("include")).unwrap();
    fs::create_dir(prefix.join("include")).unwrap();
    let headers = [stock().prefix().join("include/classad"), prefix.join("include")];
    assert!(Command::new("cp").arg("-r").args(headers).status().unwrap().success());
    size().exits(0);
    // That shows the header to be compiled again, and takes less time than a whole shim.
    fs::write(prefix.join("include/classad/classad_distribution.h"), "#include <changed>\n")
        .unwrap();
    assert!(size().exits(2).err.contains("changed"));
}

#[test]
fn replay_has_the_statuses_that_git_bisect_takes() {
    let crash = "crash/evaluate/subscript";
    for (words, status) in [
        (&[crash][..], 1),
        (&[crash, "--bisect"], 1),
        (&[crash, "--bisect", "--find-fix"], 0),
        (&[crash, "--left", "libclassad"], 1),
        (&[crash, "--right", "rust"], 0),
        (&[crash, "--right", "libclassad:/nowhere"], 2),
        (&[crash, "--right", "libclassad:/nowhere", "--bisect"], 125),
        (&["no-such-bug", "--bisect"], 2),
    ] {
        run(&[&["replay"], words].concat()).exits(status);
    }
    run_on(&["replay", "-"], b"[a = 1 + 1]\n").exits(0);
    run_on(
        &["replay", "--left", "rust", "--right", "libclassad@23.0.3", "-"],
        b"[a = 0 ?: 1 > 0]\r\n",
    )
    .exits(1);
    run_on(&["replay", "--left", "libclassad", "--bisect", "-"], b"[a = self[\"a\"]]").exits(125);
}

#[test]
fn recheck_says_which_bugs_another_release_has_and_changes_none() {
    let folder = tempfile::tempdir().unwrap();
    let found = ["[a=0?:1>0]", "[a=formatTime(4000000000)]"].map(|text| ["-e", text]).concat();
    let record = [
        "check",
        "--lines",
        "--ledger",
        "findings",
        "--left",
        "rust",
        "--right",
        "libclassad@23.0.3",
    ];
    run_in(&folder, &[&record[..], &found].concat()).exits(1);
    let bugs = || run_in(&folder, &["ledger", "bugs", "--json"]).json();
    let before = bugs();
    let verdicts = |right| {
        let words = ["ledger", "recheck", "--update", "--json", "--right", right];
        let rechecked = run_in(&folder, &words).exits(0).json();
        let of = |word| {
            let mut all = rechecked["bugs"].as_array().unwrap().iter();
            all.find(|bug| bug["title"].as_str().unwrap().contains(word)).unwrap()["verdict"]
                .clone()
        };
        [of("precedence"), of("formatTime")]
    };
    assert_eq!(verdicts("libclassad@24.0.10"), ["fixed", "still-there"]);
    assert_eq!(verdicts("libclassad@25.0"), ["fixed", "fixed"]);
    assert_eq!(bugs(), before);
}

#[test]
fn what_rests_on_undefined_behaviour_is_known_in_a_build_and_new_elsewhere() {
    let folder = tempfile::tempdir().unwrap();
    let engine = crate::harness::faulty("recompiled");
    let program = "[a=string(absTime(0,2147483648))]";
    fs::write(folder.path().join("ads"), program).unwrap();
    let words = ["run", "--json", "--count", "1", "--from", "ads", "--right", &engine];
    let ran = run_in(&folder, &words).json();
    assert_eq!((&ran["new_bugs"], ran["undefined"].as_array().unwrap().len()), (&0.into(), 1));
    run_in(&folder, &[&words[..], &["--no-builtin"]].concat()).exits(1);
}
