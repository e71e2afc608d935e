use std::io;

use anyhow::{Context, Result};

use super::Exit;
use crate::engines::{Spec, Tracer, serve};

/// Answer the adapter protocol on standard input and output
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  classad-diff run --count 1000 --left 'exec:classad-diff serve'"
)]
pub struct Serve {
    #[arg(long, default_value = "rust")]
    engine: Spec,
    /// Offer coverage, for a libclassad that has line tables
    #[arg(long)]
    coverage: bool,
}

impl Serve {
    pub fn run(self) -> Result<Exit> {
        let mut engine = self.engine.start()?;
        let tracer = || Tracer::start(engine.as_ref())?.context("that engine has no lines to show");
        let tracer = self.coverage.then(tracer).transpose()?;
        serve(engine.as_mut(), tracer, io::stdin().lock(), io::stdout())?;
        Ok(Exit::Agreement)
    }
}
