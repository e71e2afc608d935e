use std::io::{self, Write};

use anyhow::Result;
use classad_oracle::{Installation, REFERENCE, installed_releases, working_releases};
use serde_json::json;

use super::{Exit, print_json};
use crate::engines::Spec;

/// The libclassad releases at hand
#[derive(clap::Args)]
#[command(after_help = "Example:\n  classad-diff engines list")]
pub struct Engines {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// The releases that are known to work, and those that are installed
    #[command(after_help = "Example:\n  classad-diff engines list --json")]
    List,
    /// Fetch releases from conda-forge or the makers' wheels, and compile the shim for each
    #[command(after_help = "Example:\n  classad-diff engines install 23.0.3 24.12.4")]
    Install {
        /// Such as 24.0.10, or 25.0 for the newest of that series [default: the reference]
        versions: Vec<String>,
    },
}

impl Engines {
    pub fn run(self, json: bool) -> Result<Exit> {
        if let Action::Install { versions } = &self.action {
            let release = |version: &String| {
                format!("libclassad@{}", version.trim_start_matches("libclassad@")).parse()
            };
            let specs: Vec<Spec> = versions.iter().map(release).collect::<Result<_>>()?;
            specs
                .iter()
                .chain(specs.is_empty().then_some(&Spec::Reference))
                .try_for_each(|spec| spec.start().map(drop))?;
        }
        let (installed, mut rows) = (installed_releases()?, Vec::new());
        let working = working_releases();
        let others = installed.iter().filter(|release| !working.contains(release));
        for release in working.iter().chain(others) {
            let installation = installed
                .iter()
                .any(|there| there == release)
                .then(|| Installation::release(release))
                .transpose()?;
            let prefix =
                installation.map(|installation| installation.prefix().display().to_string());
            let (engine, reference) = (format!("libclassad@{release}"), release == REFERENCE);
            if !json {
                let place = prefix.as_deref().unwrap_or("not installed");
                writeln!(
                    io::stdout(),
                    "{engine:20} {place}{}",
                    if reference { " (the reference)" } else { "" }
                )?;
            }
            rows.push(json!({"engine": engine, "version": release, "installed": prefix.is_some(), "prefix": prefix, "reference": reference}));
        }
        if json {
            print_json(&rows)?;
        }
        Ok(Exit::Agreement)
    }
}
