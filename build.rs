fn main() {
    // The seeds and the conformance corpus are built in, and cargo does not watch folders.
    println!("cargo::rerun-if-changed=corpus");
}
