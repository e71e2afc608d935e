//! The bindings are committed, so that building needs no libclang. This keeps them true.

const HEADER: &str = "// Generated from shim/shim.h. To update: UPDATE_BINDINGS=1 ./dev test\n";

#[test]
fn committed_bindings_match_the_header() {
    // A bare libclang has no `stddef.h`; the C compiler does.
    let headers =
        std::process::Command::new("cc").arg("-print-file-name=include").output().unwrap();
    let generated = bindgen::builder()
        .clang_arg(format!("-idirafter{}", String::from_utf8_lossy(&headers.stdout).trim()))
        .header("shim/shim.h")
        .allowlist_item("shim_.*")
        .dynamic_library_name("Shim")
        .dynamic_link_require_all(true)
        .prepend_enum_name(false)
        .generate_comments(false)
        .layout_tests(false)
        .disable_header_comment()
        .formatter(bindgen::Formatter::Prettyplease)
        .generate()
        .expect("bindgen needs libclang, which ./dev test installs");
    let expected = format!("{HEADER}{generated}");
    if std::env::var_os("UPDATE_BINDINGS").is_some() {
        std::fs::write("src/bindings.rs", &expected).unwrap();
    }
    let committed = std::fs::read_to_string("src/bindings.rs").unwrap();
    assert!(committed == expected, "src/bindings.rs is stale; run UPDATE_BINDINGS=1 ./dev test");
}
