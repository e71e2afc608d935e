//! A bug in libclassad's own code: a copy of the library with one jump inverted.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use crate::harness::{CHECKOUT, run_in};

/// In libclassad 25.7.2 from conda-forge, the check of `size`'s number of arguments.
const ARITY_OF_SIZE: usize = 0x5db15;
/// In the same library, the end of the loop that prints a call's arguments, at sink.cpp:494.
const PRINTING_ARGUMENTS: usize = 0x83008;

pub fn mutant(prefix: &Path) -> String {
    with_jump_inverted(prefix, ARITY_OF_SIZE)
}

fn with_jump_inverted(prefix: &Path, jump: usize) -> String {
    let stock = classad_oracle::Installation::release("25.7.2").unwrap();
    let name = "libclassad.so.25.7.2";
    let mut bytes = std::fs::read(stock.library_directory().join(name)).unwrap();
    assert!(
        matches!(bytes[jump], 0x74 | 0x75 | 0x84 | 0x85),
        "this is another build of the library"
    );
    bytes[jump] ^= 1;
    std::fs::create_dir_all(prefix.join("lib")).unwrap();
    symlink(stock.prefix().join("include"), prefix.join("include")).unwrap();
    std::fs::write(prefix.join("lib").join(name), bytes).unwrap();
    symlink(name, prefix.join("lib/libclassad.so")).unwrap();
    for file in stock.library_directory().read_dir().unwrap().flatten() {
        if !file.file_name().as_encoded_bytes().starts_with(b"libclassad.") {
            symlink(file.path(), prefix.join("lib").join(file.file_name())).unwrap();
        }
    }
    format!("libclassad:{}", prefix.display())
}

#[test]
fn a_crash_and_wrong_values_from_one_jump_are_one_bug_with_its_place() {
    let folder = tempfile::tempdir().unwrap();
    let engine = mutant(&folder.path().join("mutant"));
    Command::new("cp")
        .arg("-r")
        .arg(format!("{CHECKOUT}/findings"))
        .arg(folder.path())
        .status()
        .unwrap();
    let fuzz = |seed| {
        run_in(
            &folder,
            &[
                "run", "--json", "--count", "30000", "--jobs", "1", "--seed", seed, "--right",
                &engine,
            ],
        )
    };
    let first = fuzz("1").exits(1);
    assert_eq!(first.json()["new_bugs"], 1, "{first:?}");
    assert!(first.err.contains("new bug "), "{first:?}");
    let bug = &run_in(&folder, &["ledger", "bugs", "--json", "--pair", "25.7.2+"]).json()[0];
    assert_eq!([&bug["status"], &bug["class"]], ["open", "crash"]);
    assert!(bug["side"].as_str().unwrap().starts_with("libclassad@25.7.2+"), "{bug}");
    let replay =
        |right| run_in(&folder, &["replay", bug["id"].as_str().unwrap(), "--right", right]);
    assert!(replay(&engine).exits(1).out.ends_with("still there\n"));
    assert!(replay("libclassad").exits(0).out.ends_with("fixed\n"));
    let release = "rust-vs-libclassad-25-7-2-";
    let is_of_release = |path: &std::path::PathBuf| path.to_string_lossy().contains(release);
    let mut pairs = Path::new(CHECKOUT).join("findings").read_dir().unwrap().flatten();
    let committed = pairs.find_map(|pair| Some(pair.path()).filter(is_of_release)).unwrap();
    let copy = folder.path().join("findings").join(committed.file_name().unwrap());
    assert!(Command::new("diff").arg("-r").args([committed, copy]).status().unwrap().success());
    assert!(bug["place"].as_str().unwrap().starts_with("fnCall.cpp:6"), "{bug}");
    assert_eq!(
        bug["signatures"],
        serde_json::json!(["crash/evaluate/call:size", "value/evaluate/call:size"])
    );
    let second = fuzz("2").exits(0).json();
    assert_eq!(second["compared"].as_u64().unwrap() + second["skipped"].as_u64().unwrap(), 30_000);
    assert!(
        run_in(&folder, &["ledger", "show", bug["id"].as_str().unwrap()])
            .exits(0)
            .out
            .contains("size()")
    );
}

#[test]
fn a_change_inside_a_loop_is_placed_on_its_very_line() {
    let folder = tempfile::tempdir().unwrap();
    let engine = with_jump_inverted(&folder.path().join("mutant"), PRINTING_ARGUMENTS);
    let programs = ["-e", "[a=strcmp(0,1);b=unparse(a)]", "-e", "[a=string({pow(u,1)})]"];
    let check = ["check", "--ledger", "findings", "--right", &engine];
    run_in(&folder, &[&check[..], &programs].concat()).exits(1);
    let bugs = run_in(&folder, &["ledger", "bugs", "--json"]).json();
    let places: Vec<_> = bugs.as_array().unwrap().iter().map(|bug| &bug["place"]).collect();
    assert_eq!(places, ["sink.cpp:494"]);
}
