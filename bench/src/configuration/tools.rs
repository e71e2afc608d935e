//! Asks HTCondor's own tools what they make of a file. None of them needs a daemon.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::generator::{Flavour, INCLUDED, Sample, numbers};
use crate::command::htcondor_tool;

pub fn main_file(flavour: Flavour) -> &'static str {
    match flavour {
        Flavour::Configuration => "main.conf",
        Flavour::Submit => "main.sub",
        Flavour::Transform => "main.xform",
    }
}

pub fn save(folder: &Path, flavour: Flavour, sample: &Sample) -> Result<()> {
    fs::write(folder.join(main_file(flavour)), &sample.texts[0])?;
    Ok(fs::write(folder.join(INCLUDED), &sample.texts[1])?)
}

/// The value of `All`, which `more` may define. `None` if the tool refuses the file.
pub fn all(
    folder: &Path,
    flavour: Flavour,
    release: &str,
    more: Option<&str>,
) -> Result<Option<String>> {
    let (file, tool) = (main_file(flavour), |name| htcondor_tool(folder, release, name));
    let output = match flavour {
        Flavour::Configuration => {
            let more = more.map(|value| format!("All = {value}\n")).unwrap_or_default();
            fs::write(folder.join("outer"), format!("include : {file}\n{more}"))?;
            tool("condor_config_val")?
                .env("CONDOR_CONFIG", folder.join("outer"))
                .arg("All")
                .output()?
        }
        Flavour::Submit => {
            let more = more
                .into_iter()
                .flat_map(|value| ["-append".into(), format!("+All = \"{value}\"")]);
            tool("condor_submit")?
                .args(["-dry-run", "-", "-allow-crlf-script"])
                .args(more)
                .arg(file)
                .output()?
        }
        Flavour::Transform => {
            fs::write(folder.join("job"), "ClusterId = 1\n")?;
            tool("condor_transform_ads")?.args(["-rules", file, "-in", "job"]).output()?
        }
    };
    let said = String::from_utf8_lossy(&output.stdout);
    let value = match flavour {
        Flavour::Configuration => said.strip_suffix('\n'),
        _ => said.lines().find_map(|line| {
            line.strip_prefix("All")?
                .trim_start_matches([' ', '='])
                .strip_prefix('"')?
                .strip_suffix('"')
        }),
    };
    Ok(value.map(Into::into))
}

/// What a release evaluates each number to.
pub fn values(folder: &Path, flavour: Flavour, release: &str) -> Result<Option<String>> {
    let each: String = numbers(flavour).iter().map(|name| format!("<$REAL({name})>")).collect();
    all(folder, flavour, release, Some(&each))
}
