//! What an engine is called, and under which name a ledger keeps its bugs.

use classad::Release;
use serde::{Deserialize, Serialize};

use super::{CLASSAD2, LIBCLASSAD, RUST, Spec};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Identity {
    pub name: String,
    pub version: String,
    /// What `--left` or `--right` takes for it.
    pub spec: String,
}

impl Identity {
    /// The name that a ledger files its findings under. The Rust engine's has the release that it
    /// answers as but not its own version, so that its findings carry over between versions.
    pub fn label(&self) -> String {
        let label = match (&*self.name, self.version.split_once('+')) {
            (RUST, None) => RUST.into(),
            (RUST, Some((_, release))) => format!("{RUST}@{release}"),
            _ => format!("{}@{}", self.name, self.version),
        };
        // It starts many lines of output.
        crate::text::printable_lines(crate::text::printable(label))
    }

    /// Whether it is the Rust engine, and no adapter that only has its name.
    pub fn is_ours(&self) -> bool {
        self.as_ours().is_some()
    }

    pub fn as_ours(&self) -> Option<Spec> {
        self.spec.parse().ok().filter(|spec| matches!(spec, Spec::Rust(_)))
    }

    /// The release that our engine should answer as, to be compared with this engine.
    pub fn language(&self) -> Release {
        let version = match &*self.name {
            RUST => self.version.split_once('+').map_or("", |(_, release)| release),
            LIBCLASSAD | CLASSAD2 => self.base_version().unwrap_or(&self.version),
            _ => "",
        };
        Release::nearest(version).unwrap_or_default()
    }

    pub fn is_adapter(&self) -> bool {
        self.spec.starts_with("exec:")
    }

    /// Whether it is an implementation of its own, and neither ours nor libclassad behind an adapter.
    pub fn is_foreign(&self) -> bool {
        ![RUST, LIBCLASSAD, CLASSAD2].contains(&&*self.name)
    }

    /// For somebody's own build of libclassad, the release that it calls itself: `25.7.2` for
    /// `25.7.2+mine`, and for `25.7.2-bare`, which has no libcondor_utils.
    fn base_version(&self) -> Option<&str> {
        Some(self.version.split_once(['+', '-']).filter(|_| self.name == LIBCLASSAD)?.0)
    }

    pub fn is_build(&self) -> bool {
        self.base_version().is_some()
    }

    /// The same engine, but for a build its release.
    pub fn release(&self) -> Identity {
        Identity { version: self.base_version().unwrap_or(&self.version).into(), ..self.clone() }
    }

    /// What stays of its label from one version to the next. The bugs of an engine under
    /// development carry over, but each release of libclassad has its own.
    fn lineage(&self) -> String {
        let is_in_development = self.is_adapter() && self.name != LIBCLASSAD;
        if is_in_development { crate::text::printable(&self.name) } else { self.label() }
    }
}

/// What the bugs of a pair are kept under. Two versions of one engine stay apart.
pub fn lineage(engines: &[Identity; 2]) -> [String; 2] {
    let same_engine = engines[0].name == engines[1].name;
    engines.each_ref().map(if same_engine { Identity::label } else { Identity::lineage })
}

/// What a pair puts to the test, in either order. Our engine and the reference give the same answers,
/// so what is known of an adapter against one holds against the other. A build with no name has a
/// new label each time that it is rebuilt, and goes by where it lies.
pub fn subject(engines: &[Identity; 2]) -> String {
    let names = engines.iter().zip(lineage(engines)).map(|(engine, name)| {
        let is_checksum = |name: &str| name.len() == 8 && u32::from_str_radix(name, 16).is_ok();
        match engine.version.split_once('+').filter(|_| engine.is_build()) {
            Some((release, build)) if is_checksum(build) => {
                format!("{LIBCLASSAD}@{release} at {}", crate::text::short_hash(&engine.spec))
            }
            _ if name == RUST || name == format!("{LIBCLASSAD}@{}", classad_oracle::REFERENCE) => {
                "reference".into()
            }
            _ => name,
        }
    });
    let mut names: Vec<_> = names.collect();
    names.sort();
    names.join(" vs ")
}
