//! How the command line names an engine.

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::{LazyLock, Mutex, PoisonError};

use anyhow::{Result, bail};
use classad::Release;
use classad_oracle::{Installation, has_no_headers, newest_of};

use super::adapter::Adapter;
use super::libclassad::Libclassad;
use super::{Engine, Rust, release};
use crate::text::printable;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Spec {
    Rust(Release),
    Reference,
    Release(String),
    Prefix(PathBuf),
    Command(String),
}

impl Spec {
    /// Our engine, with the answers of the reference.
    pub const RUST: Spec = Spec::Rust(Release::DEFAULT);

    /// The stock release of this version, or the reference where that is not to be had as a library.
    pub fn nearest_release(version: &str) -> Spec {
        static CHOSEN: LazyLock<Mutex<HashMap<String, bool>>> = LazyLock::new(Mutex::default);
        let is_at_hand = || !has_no_headers(version) && Installation::release(version).is_ok();
        let mut chosen = CHOSEN.lock().unwrap_or_else(PoisonError::into_inner);
        let is_own = *chosen.entry(version.into()).or_insert_with(is_at_hand);
        Spec::Release(if is_own { version } else { classad_oracle::REFERENCE }.into())
    }

    /// Our engine with the answers of this release. It takes no look at a build or a command.
    pub fn as_ours(&self) -> Spec {
        match self {
            Spec::Rust(_) => self.clone(),
            Spec::Release(version) => Spec::Rust(Release::nearest(version).unwrap_or_default()),
            Spec::Reference | Spec::Prefix(_) | Spec::Command(_) => Spec::RUST,
        }
    }

    /// Whether it names a release or a build of libclassad, and no command.
    pub fn is_libclassad(&self) -> bool {
        matches!(self, Spec::Reference | Spec::Release(_) | Spec::Prefix(_))
    }

    pub fn start(&self) -> Result<Box<dyn Engine>> {
        let installation = match self {
            Spec::Rust(release) => return Ok(Box::new(Rust::of(*release))),
            Spec::Command(command) => return Ok(Box::new(Adapter::start(command)?)),
            Spec::Reference => Installation::reference(),
            Spec::Release(version) => return release::start(version),
            Spec::Prefix(prefix) => Installation::at(prefix),
        };
        Ok(Box::new(Libclassad::start(self.to_string(), installation?)?))
    }
}

impl FromStr for Spec {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Spec> {
        let after = |prefix| text.strip_prefix(prefix).filter(|rest| !rest.trim().is_empty());
        if let Some(release) = after("rust@") {
            return Ok(Spec::Rust(release.parse()?));
        }
        Ok(match (text, after("libclassad@"), after("libclassad:"), after("exec:")) {
            ("rust", ..) => Spec::RUST,
            ("libclassad", ..) => Spec::Reference,
            (_, Some(release), ..) => Spec::Release(newest_of(&printable(release))),
            (_, _, Some(prefix), _) => Spec::Prefix(prefix.into()),
            (.., Some(command)) => Spec::Command(command.into()),
            _ => bail!(
                "an engine is rust, rust@VERSION, libclassad, libclassad@VERSION, libclassad:PATH or exec:COMMAND"
            ),
        })
    }
}

impl fmt::Display for Spec {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Spec::Rust(Release::DEFAULT) => write!(out, "rust"),
            Spec::Rust(release) => write!(out, "rust@{release}"),
            Spec::Reference => write!(out, "libclassad"),
            Spec::Release(release) => write!(out, "libclassad@{release}"),
            Spec::Prefix(prefix) => write!(out, "libclassad:{}", prefix.display()),
            Spec::Command(command) => write!(out, "exec:{command}"),
        }
    }
}
