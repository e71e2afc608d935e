//! The digest, and the archive that carries it.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::time::SystemTime;

use sha2::{Digest, Sha256};

use super::scratch::Scratch;
use crate::harness::run_in;

fn unpacked() -> Scratch {
    let scratch = Scratch::empty();
    scratch.text(0, &["pack", "--output", "packed.tar.gz"]);
    let archive = flate2::read::GzDecoder::new(File::open(scratch.path("packed.tar.gz")).unwrap());
    tar::Archive::new(archive).unpack(scratch.path("")).unwrap();
    scratch
}

#[test]
fn the_digest_feeds_paths_in_bytewise_order() {
    let scratch = Scratch::empty();
    // By components `a/b` would come first, but `-` is less than `/`.
    for (path, content) in [("tree/a/b", "0123456789"), ("tree/a-b", ""), ("tree/B", "x")] {
        scratch.write(path, content);
    }
    let fed = ["B", "1", "xa-b", "0", "a/b", "10", "0123456789"].join("\0");
    let digest: String = Sha256::digest(fed).iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(scratch.text(0, &["digest", "--corpus", "tree"]), digest + "\n");
}

#[test]
fn an_unpacked_archive_is_checked_against_its_digest() {
    let scratch = unpacked();
    assert_eq!(scratch.read("conformance.md"), include_str!("../../../corpus/SPECIFICATION.md"));
    assert_eq!(scratch.read("corpus.sha256"), scratch.text(0, &["digest"]));
    for corpus in ["corpus", "corpus/", "./corpus/."] {
        assert_eq!(
            scratch.json(0, &["run", "--corpus", corpus])["digest_checked"],
            true,
            "{corpus}"
        );
    }
    let inside = run_in(scratch.path("corpus"), &["conformance", "run", "--corpus", "."]).exits(0);
    assert!(inside.out.contains("(checked against the published one)"));
}

#[test]
fn a_changed_byte_in_an_unpacked_archive_is_an_error() {
    let scratch = unpacked();
    // White space, so that only the digest can notice.
    scratch.write(
        "corpus/fn-pow/input.ad",
        &scratch.read("corpus/fn-pow/input.ad").replacen(' ', "\t", 1),
    );
    for subcommand in ["run", "check", "pack"] {
        assert!(scratch.refusal(&[subcommand, "--corpus", "corpus"]).contains("digest mismatch"));
    }
    fs::remove_file(scratch.path("corpus.sha256")).unwrap();
    assert!(scratch.text(0, &["run", "--corpus", "corpus"]).contains("not checked"));
}

#[test]
fn a_published_digest_has_one_spelling() {
    let scratch = Scratch::with_entry();
    let digest = scratch.text(0, &["digest"]);
    for published in [&digest.to_uppercase(), digest.trim(), &digest.replace('\n', "  -\n"), ""] {
        scratch.write("corpus/conformance.sha256", published);
        assert!(scratch.refusal(&["check"]).contains("a lowercase digest and a newline"));
    }
}

#[test]
fn the_archive_depends_only_on_names_and_contents() {
    let scratch = unpacked();
    let file = File::open(scratch.path("corpus/README.md")).unwrap();
    file.set_modified(SystemTime::now()).unwrap();
    file.set_permissions(Permissions::from_mode(0o700)).unwrap();
    scratch.text(0, &["pack", "--corpus", "corpus", "--output", "again.tar.gz"]);
    let [first, again] =
        ["packed.tar.gz", "again.tar.gz"].map(|archive| fs::read(scratch.path(archive)).unwrap());
    assert!(first == again);
}
