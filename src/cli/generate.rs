use std::io::{self, BufWriter, Write};

use anyhow::Result;

use super::{Exit, print_json};
use crate::generate;
use crate::model::Settings;

/// Print generated programs in the new syntax, one a line
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  classad-diff generate --count 1000 --seed 1 | classad-diff check --lines -"
)]
pub struct Generate {
    /// How many programs
    #[arg(long, default_value_t = 10)]
    count: usize,
    /// The same seed gives the same programs
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

impl Generate {
    pub fn run(self, json: bool) -> Result<Exit> {
        let (mut random, settings) = (fastrand::Rng::with_seed(self.seed), Settings::default());
        let mut texts = (0..self.count).map(|_| generate::program(&mut random, &settings).text);
        if json {
            print_json(
                &texts.map(|text| String::from_utf8_lossy(&text).into_owned()).collect::<Vec<_>>(),
            )?;
        } else {
            let mut out = BufWriter::new(io::stdout());
            texts.try_for_each(|text| out.write_all(&text).and_then(|()| writeln!(out)))?;
            out.flush()?;
        }
        Ok(Exit::Agreement)
    }
}
