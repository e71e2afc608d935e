//! A release whose headers cannot be had, asked through the Python module of its wheel.

use anyhow::Result;
use classad_oracle::python_package;

use super::adapter::Adapter;
use crate::files::write_atomically;
use crate::text::shell_word;

const ADAPTER: &str = include_str!("../../adapters/classad2_adapter.py");

pub fn start(release: &str) -> Result<Adapter> {
    let folder = python_package(release)?;
    // Python looks for modules beside the script, and so takes this release's.
    let script = folder.join("classad2_adapter.py");
    write_atomically(&script, ADAPTER.as_bytes())?;
    eprintln!(
        "note: no headers of libclassad {release} are known, so it is asked through Python's \
         classad2. That is narrower: it has fewer operations, and shows no stacks, lines, leaks \
         or bad memory"
    );
    Adapter::start(&format!("exec python3 {}", shell_word(&script.to_string_lossy())))
}
