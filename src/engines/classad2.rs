//! A release whose headers cannot be had, asked through the Python module of its wheel.

use anyhow::Result;
use classad_oracle::python_package;

use super::Engine;
use super::adapter::Adapter;
use crate::files::write_atomically;
use crate::text::shell_word;

const ADAPTER: &str = include_str!("../../adapters/classad2_adapter.py");

/// `release` may be a series, whose newest wheel is then taken.
pub fn start_classad2(release: &str) -> Result<Box<dyn Engine>> {
    let folder = python_package(release)?;
    // Python looks for modules beside the script, and so takes this release's.
    let script = folder.join("classad2_adapter.py");
    write_atomically(&script, ADAPTER.as_bytes())?;
    let command = format!("exec python3 {}", shell_word(&script.to_string_lossy()));
    Ok(Box::new(Adapter::start(&command)?.of_a_stock_release()))
}
