//! Benchmarks. Every speed is a ratio of two things measured in the same run.

mod planted;
mod speed;

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail};
use classad_diff::internals::{Limit, be_own_worker};
use classad_oracle::{Installation, Library};

const ALL: [&str; 4] = ["engine", "scaling", "throughput", "planted"];

fn main() -> Result<()> {
    be_own_worker();
    let installation = Installation::reference()?;
    // The loader reads this only as a process starts.
    let directory = installation.library_directory();
    if std::env::var_os("LD_LIBRARY_PATH").is_none_or(|path| path != directory) {
        let mut again = Command::new(std::env::current_exe()?);
        return Err(again
            .args(std::env::args().skip(1))
            .env("LD_LIBRARY_PATH", directory)
            .exec()
            .into());
    }
    let mut library = Library::open(&installation)?;
    let mut names: Vec<_> = std::env::args().skip(1).collect();
    if names.is_empty() {
        names = ALL.map(Into::into).into();
    }
    for name in names {
        match &*name {
            "engine" => speed::engine::run(&mut library)?,
            "scaling" => speed::scaling::run()?,
            "throughput" => speed::throughput::run(&mut library)?,
            "planted" => println!("{}", planted::hunt(Limit::Time(Duration::from_secs(300)))?),
            _ => bail!("no benchmark `{name}`; there are {}", ALL.join(", ")),
        }
    }
    Ok(())
}
