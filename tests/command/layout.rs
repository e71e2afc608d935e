//! The folders of src/ import only from those before them, so there is no cycle.

use crate::harness::CHECKOUT;

const ORDER: [&str; 14] = [
    "model",
    "syntax",
    "generate",
    "engines",
    "input",
    "checks",
    "verdict",
    "triage",
    "ledger",
    "conformance",
    "pool",
    "campaign",
    "report",
    "cli",
];

#[test]
fn a_folder_imports_only_from_those_before_it() {
    let source = std::path::Path::new(CHECKOUT).join("src");
    for folder in source.read_dir().unwrap().flatten().filter(|entry| entry.path().is_dir()) {
        let position = ORDER
            .iter()
            .position(|name| folder.file_name() == *name)
            .expect("the folder is listed");
        for file in walkdir::WalkDir::new(folder.path()).into_iter().flatten() {
            let text = std::fs::read_to_string(file.path()).unwrap_or_default();
            for later in &ORDER[position + 1..] {
                assert!(
                    !text.contains(&format!("crate::{later}")),
                    "{} uses {later}",
                    file.path().display()
                );
            }
        }
    }
}
