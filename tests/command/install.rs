//! Fetching libclassad, compiling the shim, and finding the library's sources.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use classad_oracle::Installation;
use tempfile::tempdir;

use crate::harness::{CHECKOUT, command, finish, run_in};

/// A `PATH` on which these tools are tests/fixtures/failing-tool.
fn path_with_failing(tools: &[&str], folder: &Path) -> String {
    for tool in tools {
        symlink(format!("{CHECKOUT}/tests/fixtures/failing-tool"), folder.join(tool)).unwrap();
    }
    format!("{}:{}", folder.display(), std::env::var("PATH").unwrap())
}

#[test]
fn a_failed_install_gives_its_cause() {
    let folder = tempdir().unwrap();
    let path = path_with_failing(&["micromamba"], folder.path());
    let mut dev = Command::new(format!("{CHECKOUT}/dev"));
    dev.arg("setup");
    for mut command in [dev, command(&folder, &["eval", "--engine", "libclassad", "-e", "1"])] {
        command.env("PATH", &path).env("CLASSAD_DIFF_CACHE", folder.path());
        let ran = finish(command.env_remove("CLASSAD_PREFIX")).exits(2);
        assert!(ran.err.contains("the cause of the failure"), "{ran:?}");
    }
}

#[test]
fn dev_never_passes_a_failed_build_off_as_findings() {
    let folder = tempdir().unwrap();
    let path = path_with_failing(&["cargo"], folder.path());
    for (word, failing) in [
        ("setup", "fuzz install"),
        ("fuzz", "fuzz install"),
        ("nightly", "build"),
        ("bench", "build"),
    ] {
        let mut dev = Command::new(format!("{CHECKOUT}/dev"));
        dev.arg(word).env("PATH", &path).env("FAILING", failing).env("CLASSAD_PREFIX", "given");
        assert!(finish(&mut dev).exits(2).err.contains("the cause of the failure"), "{word}");
    }
}

#[test]
fn a_truncated_shim_is_compiled_again() {
    let (cache, reference) = (tempdir().unwrap(), Installation::reference().unwrap());
    let sound = reference.shim().unwrap();
    let bytes = fs::read(&sound).unwrap();
    fs::write(cache.path().join(sound.file_name().unwrap()), &bytes[..bytes.len() / 2]).unwrap();
    let mut eval = command(&cache, &["eval", "--engine", "libclassad", "-e", "1 + 1"]);
    eval.env("CLASSAD_DIFF_CACHE", cache.path()).env("CLASSAD_PREFIX", reference.prefix());
    let (first, second) = (finish(&mut eval).exits(0), finish(&mut eval).exits(0));
    assert!(first.out == "2\n" && first.err.contains("Compiling the shim"), "{first:?}");
    assert_eq!(second.err, "");
}

#[test]
fn an_lcov_trace_names_the_files_of_a_checkout() {
    let folder = tempdir().unwrap();
    let folder = folder.path().canonicalize().unwrap();
    let trace = |more: &[&str]| {
        run_in(&folder, &[&["coverage", "-e", "1", "--lcov", "trace"], more].concat())
    };
    let paths = || -> Vec<String> {
        let text = fs::read_to_string(folder.join("trace")).unwrap();
        text.lines().filter_map(|line| Some(line.strip_prefix("SF:")?.into())).collect()
    };
    assert!(trace(&[]).exits(0).err.contains("--no-source"));
    let sources = folder.join("htcondor/src/classad");
    fs::create_dir_all(&sources).unwrap();
    assert!(trace(&["--source", "htcondor"]).exits(2).err.contains("has no attrrefs.cpp"));
    for path in paths() {
        let (_, name) = path.split_once("/src/classad/").expect("the path as compiled");
        fs::write(sources.join(name), "").unwrap();
    }
    assert!(!trace(&["--source", "htcondor"]).exits(0).err.contains("--no-source"));
    assert!(paths().contains(&format!("{}/lexer.cpp", sources.display())));
    assert!(paths().iter().all(|path| Path::new(path).is_file()));
}
