use std::io::{self, Write};

use anyhow::Result;

use super::{Exit, print_json, unless_closed};
use crate::checks::Pair;
use crate::engines::Spec;
use crate::model::{Form, Op, Settings};
use crate::pool::upgrade::{Releases, equivalence};
use crate::report::search_in_words;

/// Look for ads on which two expressions give different results
///
/// It tries the expressions' own constants, the values beside them, and other kinds of value.
/// Finding no difference is no proof that there is none.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  classad-diff equiv 'Memory > 1024' '!(Memory < 1024)'")]
pub struct Equiv {
    /// The expression as it is
    #[arg(allow_hyphen_values = true)]
    old: String,
    /// The expression as it is to be
    #[arg(allow_hyphen_values = true)]
    new: String,
    /// What evaluates both, such as libclassad@23.0
    #[arg(long, default_value = "libclassad")]
    engine: Spec,
}

impl Equiv {
    pub fn run(self, json: bool) -> Result<Exit> {
        let pair = Pair::start(&self.engine, &Spec::Rust)?;
        let now = Settings { now: jiff::Timestamp::now().as_second(), ..Settings::default() };
        let long = now.with(Op::Match, Form::Long);
        let settings = if pair.allows(&long) { long } else { now.with(Op::Match, Form::New) };
        pair.require(&settings)?;
        let [old, new] =
            [self.old, self.new].map(|text| text.replace("\\\n", " ").replace(['\r', '\n'], " "));
        let found = equivalence(&mut Releases::new(pair, settings), [old.trim(), new.trim()])?;
        let line = match &found.witness {
            Some(witness) => format!("They differ {}", witness.text),
            None => format!(
                "no difference found {}; that is no proof",
                search_in_words(found.tried, found.is_exhaustive)
            ),
        };
        unless_closed(if json {
            print_json(&found)
        } else {
            writeln!(io::stdout(), "{line}").map_err(Into::into)
        })?;
        Ok(Exit::of(found.witness.is_some()))
    }
}
