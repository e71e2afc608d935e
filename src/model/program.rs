//! A program is ClassAd text, with the settings that can change its answer. Settings other
//! than the defaults travel in a first line such as `//! op=match tz=America/Chicago`.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, anyhow, bail, ensure};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::Op;
use super::token::first_ad_length;
use crate::text::printable;

/// The clock while fuzzing.
pub const FUZZING_NOW: i64 = 1_700_000_000;
/// The end of the year 9999, which is as far as time literals and zone rules go.
const LATEST_NOW: i64 = 253_402_300_799;
const MARK: &[u8] = b"//!";

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Display,
    IntoStaticStr,
    EnumString,
    VariantArray,
    Serialize,
    Deserialize,
)]
#[cfg_attr(feature = "command", derive(clap::ValueEnum))]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Form {
    #[default]
    New,
    Long,
    Json,
    Xml,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Display,
    EnumString,
    VariantArray,
    Serialize,
    Deserialize,
)]
#[cfg_attr(feature = "command", derive(clap::ValueEnum))]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Dialect {
    #[default]
    Compatible,
    Strict,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Settings {
    pub op: Op,
    pub form: Form,
    pub dialect: Dialect,
    pub now: i64,
    pub tz: Cow<'static, str>,
    /// libclassad's expression cache, which acts on the long form.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cache: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Program {
    pub settings: Settings,
    pub text: Vec<u8>,
}

impl Form {
    pub fn native(self) -> classad::Form {
        match self {
            Form::New => classad::Form::New,
            Form::Long => classad::Form::Long,
            Form::Json => classad::Form::Json,
            Form::Xml => classad::Form::Xml,
        }
    }

    pub fn of(native: classad::Form) -> Form {
        Form::VARIANTS.iter().copied().find(|form| form.native() == native).unwrap_or_default()
    }
}

impl Default for Settings {
    fn default() -> Settings {
        let (op, form, dialect) = Default::default();
        Settings { op, form, dialect, now: FUZZING_NOW, tz: "UTC".into(), cache: false }
    }
}

/// Every engine must read a zone alike, so it has to be a file of the system's database.
fn check_zone(name: &str) -> Result<()> {
    // Checked zones are cached, since a fuzz target reads a header for each input.
    static KNOWN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if known.contains(name) {
        return Ok(());
    }
    let database =
        std::env::var_os("TZDIR").map_or(PathBuf::from("/usr/share/zoneinfo"), Into::into);
    let listed = || jiff::tz::TimeZone::get(name).is_ok() && database.join(name).is_file();
    // The zones under `right/` count leap seconds, which ClassAd times do not.
    ensure!(
        name == "UTC" || (!name.starts_with("right/") && listed()),
        "unknown time zone `{}`; use UTC or a name from {}, such as America/Chicago",
        printable(name),
        database.display()
    );
    known.insert(name.into());
    Ok(())
}

/// The long form, with each line cut at its first `=`.
fn assigned(text: &[u8], settings: &classad::Settings) -> Option<classad::Ad> {
    let mut ad = classad::Ad::new();
    for line in text.split(|&byte| byte == b'\n') {
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        if line.find_not_byteset(" \t\x0b\x0c\r").is_none_or(|start| line[start] == b'#') {
            continue;
        }
        let (name, value) = line.split_once_str("=").filter(|_| !line.contains(&0))?;
        let name = &name[name.find_not_byteset(" \t")?..=name.rfind_not_byteset(" \t")?];
        ad.assign(name, value, settings).ok()?;
    }
    Some(ad)
}

impl Settings {
    /// Sets one setting from its text. The operations `long`, `json` and `xml` stand for
    /// evaluating that form, and `print` for printing the new syntax.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let unknown = || anyhow!("`{}` is no value for {key}", printable(value));
        match (key, value) {
            ("op", "long" | "json" | "xml") => {
                (self.op, self.form) = (Op::Evaluate, value.parse()?)
            }
            ("op", "print") => self.op = Op::PrintNew,
            ("op", "relations") => self.op = Op::SameFlattened,
            ("op", _) => {
                self.op = value.parse().map_err(|_| unknown())?;
                if !self.op.forms().contains(&self.form) {
                    self.form = self.op.forms()[0];
                }
            }
            ("cache", "on" | "off") => self.cache = value == "on",
            ("cache", _) => return Err(unknown()),
            ("form", _) => self.form = value.parse().map_err(|_| unknown())?,
            ("dialect", _) => self.dialect = value.parse().map_err(|_| unknown())?,
            ("now", _) => {
                let now = value.parse().ok().filter(|now| (0..=LATEST_NOW).contains(now));
                self.now =
                    now.with_context(|| format!("now must be seconds from 0 to {LATEST_NOW}"))?;
            }
            ("tz", _) => self.tz = check_zone(value).map(|()| value.to_owned())?.into(),
            _ => bail!(
                "unknown setting `{}`; there are op, form, dialect, now, tz and cache",
                printable(key)
            ),
        }
        Ok(())
    }

    /// The settings that are not at their default.
    pub fn changed(&self) -> Vec<(&'static str, String)> {
        let all = |Settings { op, form, dialect, now, tz, cache }: &Settings| {
            let values = [
                op.to_string(),
                form.to_string(),
                dialect.to_string(),
                now.to_string(),
                tz.to_string(),
                if *cache { "on" } else { "off" }.into(),
            ];
            ["op", "form", "dialect", "now", "tz", "cache"].into_iter().zip(values)
        };
        all(self)
            .zip(all(&Settings::default()))
            .filter(|(ours, usual)| ours != usual)
            .map(|(ours, _)| ours)
            .collect()
    }

    /// Those that are not the default, such as `op=match cache=on`.
    pub fn words(&self) -> String {
        let each = self.changed().into_iter().map(|(key, value)| format!("{key}={value}"));
        each.collect::<Vec<_>>().join(" ")
    }

    pub fn header(&self) -> String {
        format!("//! {}", self.words()).trim_end().to_owned() + "\n"
    }

    pub fn with(&self, op: Op, form: Form) -> Settings {
        Settings { op, form, ..self.clone() }
    }

    /// The settings that fuzzing takes in turn for a word of `--op`. `self` is the first of them.
    pub fn family(&self, word: &str) -> Vec<Settings> {
        let is_member = |op: Op| match word {
            "print" => op.printed_form().is_some(),
            "relations" => op.is_relation(),
            _ => op == self.op,
        };
        match self.op {
            Op::Stream => self.op.forms().iter().map(|&form| self.with(self.op, form)).collect(),
            _ => Op::VARIANTS
                .iter()
                .filter(|op| is_member(**op))
                .map(|&op| self.with(op, self.form))
                .collect(),
        }
    }

    /// The simplest form in which the operation and the cache do their work.
    pub fn plainest_form(&self) -> Form {
        let forms = self.op.forms();
        if self.cache && forms.contains(&Form::Long) { Form::Long } else { forms[0] }
    }

    /// One ad of a program, as our engine reads it.
    pub fn parse(&self, ad: &[u8], native: &classad::Settings) -> Option<classad::Ad> {
        match (self.op, self.form) {
            (Op::Assign, Form::Long) => assigned(ad, native),
            (_, form) => classad::Ad::parse(ad, form.native(), native).ok(),
        }
    }

    /// The same settings for the `classad` crate.
    pub fn native(&self) -> classad::Settings {
        let dialect = match self.dialect {
            Dialect::Compatible => classad::Dialect::Compatible,
            Dialect::Strict => classad::Dialect::Strict,
        };
        let settings = classad::Settings::new().with_dialect(dialect).with_now(self.now);
        if self.tz == "UTC" {
            settings
        } else {
            settings.clone().with_time_zone(&self.tz).unwrap_or(settings)
        }
    }
}

impl Program {
    pub fn uncached(&self) -> Program {
        Program::new(&Settings { cache: false, ..self.settings.clone() }, &*self.text)
    }

    pub fn new(settings: &Settings, text: impl Into<Vec<u8>>) -> Program {
        Program { settings: settings.clone(), text: text.into() }
    }

    pub fn has_header(bytes: &[u8]) -> bool {
        bytes.starts_with(MARK)
    }

    /// Reads a program file. Its header, if it has one, overrides `defaults`.
    pub fn from_bytes(bytes: &[u8], defaults: &Settings) -> Result<Program> {
        let Some(rest) = bytes.strip_prefix(MARK) else { return Ok(Program::new(defaults, bytes)) };
        let (header, text) = rest.split_once_str("\n").unwrap_or((rest, b""));
        let mut program = Program::new(defaults, text);
        for field in header.to_str_lossy().split_whitespace() {
            let (key, value) = field.split_once('=').unwrap_or((field, ""));
            program.settings.set(key, value).context("in the `//!` line")?;
        }
        Ok(program)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        if self.settings == Settings::default() && !Program::has_header(&self.text) {
            return self.text.clone();
        }
        [self.settings.header().as_bytes(), &self.text].concat()
    }

    /// As `to_bytes`, for a reader with other defaults. The header then names the operation.
    pub fn to_bytes_for(&self, defaults: &Settings) -> Vec<u8> {
        if *defaults == Settings::default() {
            return self.to_bytes();
        }
        let Settings { op, form, .. } = self.settings;
        let others = self.settings.with(Op::Evaluate, Form::New).header();
        [format!("//! op={op} form={form}{}", &others[MARK.len()..]).as_bytes(), &self.text]
            .concat()
    }

    /// The ad, and for a match the second one. In the new syntax the second follows the
    /// first directly; in the other forms it follows a blank line.
    pub fn ads(&self) -> (&[u8], &[u8]) {
        match (self.settings.op.has_two_ads(), self.settings.form) {
            (true, Form::New) => self.text.split_at(first_ad_length(&self.text)),
            (true, _) => self.text.split_once_str("\n\n").unwrap_or((&self.text, b"")),
            _ => (&self.text, b""),
        }
    }

    /// The text of its one ad, or of its two.
    pub fn each_ad(&self) -> impl Iterator<Item = &[u8]> {
        let (first, second) = self.ads();
        [first].into_iter().chain(self.settings.op.has_two_ads().then_some(second))
    }

    /// The same ads as our engine prints them in another form. `None` if it cannot.
    pub fn in_form(&self, form: Form) -> Option<Program> {
        let native = self.settings.native();
        let print = |ad| self.settings.parse(ad, &native)?.print(form.native()).ok();
        let ads: Vec<_> = self.each_ad().map(print).collect::<Option<_>>()?;
        Some(Program::new(&self.settings.with(self.settings.op, form), ads.join(&b"\n\n"[..])))
    }
}
