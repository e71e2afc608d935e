//! The options that several subcommands share.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;

use crate::checks::Pair;
use crate::engines::Spec;
use crate::input::{Reading, Source};
use crate::model::canon::Tolerance;
use crate::model::{Dialect, Form, Settings};

#[derive(Args)]
pub struct Sides {
    /// The first engine [default: rust, with the answers of the second one's release]
    #[arg(long, value_name = "ENGINE")]
    pub left: Option<Spec>,
    /// The second engine
    #[arg(long, value_name = "ENGINE", default_value = "libclassad")]
    pub right: Spec,
    /// Allow no rounding in reals and times, and tell -0.0 from 0.0
    #[arg(long)]
    pub exact: bool,
}

impl Sides {
    pub fn start(&self) -> Result<Pair> {
        Pair::named(self.left.as_ref(), &self.right)
    }

    pub fn tolerance(&self) -> Tolerance {
        Tolerance::exact_if(self.exact)
    }
}

#[derive(Args)]
pub struct Asking {
    /// evaluate, long, json, xml, match, negotiate, edit, accessors, assign, stream, print, flatten,
    /// inline, references, tree, relations, or another operation of docs/operations.md.
    /// `run` and `review` also take `all`
    #[arg(long, default_value = "evaluate")]
    pub op: String,
    /// HTCondor's default, or the language under STRICT_CLASSAD_EVALUATION
    #[arg(long, default_value = "compatible")]
    pub dialect: Dialect,
    /// libclassad's expression cache, which most daemons use. Ads are then read in the long form
    #[arg(long, default_value = "off", value_parser = ["on", "off"])]
    pub cache: String,
    /// The clock, in seconds since the epoch [default: 1700000000 when fuzzing, else the present]
    #[arg(long, value_name = "SECONDS", allow_hyphen_values = true)]
    pub now: Option<String>,
    /// The local time zone, such as America/Chicago
    #[arg(long, value_name = "ZONE", default_value = "UTC")]
    pub tz: String,
}

impl Asking {
    /// For generated programs. `all` is left to the caller.
    pub fn for_fuzzing(&self) -> Result<Settings> {
        let settings = self.as_given()?;
        let has_form = matches!(&*self.op, "json" | "xml");
        ensure!(
            !settings.cache || !has_form && settings.op.forms().contains(&Form::Long),
            "the cache acts only on the long form, which `--op {}` does not read",
            self.op
        );
        Ok(if settings.cache { settings.with(settings.op, Form::Long) } else { settings })
    }

    fn as_given(&self) -> Result<Settings> {
        let mut settings = Settings { dialect: self.dialect, ..Settings::default() };
        settings.set("op", if self.op == "all" { "evaluate" } else { &self.op })?;
        settings.set("tz", &self.tz)?;
        settings.set("cache", &self.cache)?;
        self.now.iter().try_for_each(|now| settings.set("now", now))?;
        Ok(settings)
    }

    /// For the user's ads, whose clock is the present.
    pub fn for_ads(&self) -> Result<Settings> {
        ensure!(
            !matches!(&*self.op, "all" | "relations"),
            "`--op {}` is for `run`; name one operation",
            self.op
        );
        self.for_fuzzing()?;
        let settings = self.as_given()?;
        Ok(if self.now.is_some() {
            settings
        } else {
            Settings { now: jiff::Timestamp::now().as_second(), ..settings }
        })
    }
}

#[derive(Args)]
pub struct Inputs {
    /// Files of ads; - is standard input
    #[arg(value_name = "INPUT")]
    files: Vec<PathBuf>,
    /// An ad, or a bare expression
    #[arg(short = 'e', value_name = "TEXT", allow_hyphen_values = true)]
    texts: Vec<OsString>,
    /// The input's form [default: detected]
    #[arg(long)]
    form: Option<Form>,
    /// Each line is one program in the new syntax, passed on as it is
    #[arg(long)]
    lines: bool,
}

impl Inputs {
    pub fn sources(&self) -> Vec<Source> {
        let texts = self.texts.iter().map(|text| Source::Text(text.clone().into_vec()));
        self.files.iter().cloned().map(Source::File).chain(texts).collect()
    }

    pub fn required(&self) -> Result<Vec<Source>> {
        ensure!(
            !self.sources().is_empty(),
            "name an input: a file, - for standard input, or -e TEXT"
        );
        Ok(self.sources())
    }

    pub fn reading(&self, settings: Settings) -> Reading {
        let form = self.form.or(Some(settings.form).filter(|form| *form != Form::New));
        Reading {
            settings: settings.with(settings.op, form.unwrap_or_default()),
            form,
            lines: self.lines,
        }
    }
}
