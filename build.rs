fn main() {
    // The seeds and the conformance corpus are built in, and cargo does not watch folders.
    println!("cargo::rerun-if-changed=corpus");
    println!("cargo::rustc-check-cfg=cfg(has_sanitizer)");
    if std::env::var("CARGO_ENCODED_RUSTFLAGS").is_ok_and(|flags| flags.contains("sanitizer=")) {
        println!("cargo::rustc-cfg=has_sanitizer");
    }
}
