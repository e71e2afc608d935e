//! The releases of HTCondor, and the one table of the ways in which they differ.
//!
//! The rest of the engine asks a release whether it has a [`Behaviour`], and never for its version.

use std::fmt;
use std::str::FromStr;

type Version = [u16; 3];

/// Those that the engine has been fuzzed against, oldest first.
const VERSIONS: [Version; 13] = [
    [23, 0, 3],
    [23, 0, 28],
    [24, 0, 10],
    [24, 0, 24],
    [24, 12, 4],
    [24, 12, 24],
    [25, 0, 14],
    [25, 7, 2],
    [25, 10, 1],
    [25, 11, 0],
    [25, 12, 2],
    [25, 13, 2],
    [25, 14, 1],
];
const DEFAULT: Version = [25, 7, 2];
/// Stands in the table for the oldest release, or for the newest.
const ANY: Version = [0; 3];

/// Makes the enum and its table from one list, so that no behaviour lacks a row.
macro_rules! behaviours {
    ($($(#[$meaning:meta])* $name:ident: $($first:expr => $last:expr),+;)*) => {
        /// A way in which some releases differ from the default one.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Behaviour {
            $($(#[$meaning])* $name,)*
        }

        /// For each behaviour, the first and the last release of each stretch that has it.
        const TABLE: &[(Behaviour, &[[Version; 2]])] = &[$((Behaviour::$name, &[$([$first, $last]),+]),)*];
    };
}

behaviours! {
    /// `10K` is the real 10240.
    UnitsInNumbers: ANY => [23, 0, 28];
    /// `real("10K")` is 10240.
    UnitsInStrings: ANY => [23, 0, 28];
    /// An integer past 64 bits is the nearest one, and not zero or, in XML, an error.
    SaturatingIntegers: ANY => [23, 0, 28];
    /// In the strict dialect, `010` is 8 and `0x10` is 16.
    OctalAndHexadecimal: ANY => [23, 0, 28];
    /// `?:` is a conditional that lacks its middle. It binds as loosely, evaluates its right side
    /// unless the left is false, and flattens as a conditional.
    ElvisIsAConditional: ANY => [23, 0, 28];
    /// The literal of a relative time evaluates to a time and not to a real, and keeps its fraction.
    RelativeTimeLiterals: ANY => [23, 0, 28];
    /// `relTime("a")` is the value `error`, and no syntax error.
    MalformedTimeIsAValue: ANY => [23, 0, 28];
    /// An ad's attributes are in the order of a hash table, and not sorted.
    HashedAttributes: ANY => [23, 0, 28];
    /// `stringList_regexpMember` is undefined for an empty list, even if its pattern is malformed.
    EmptyListBeforePattern: ANY => [23, 0, 28];
    /// `formatTime` and `splitTime` cut an integer to 32 bits.
    TimesOf32Bits: ANY => [24, 0, 24];
    /// Its parser of JSON cannot go on to a second ad. [`Reader`](crate::Reader) can in any release.
    OneJsonAdInAStream: ANY => [24, 0, 24];
    /// It comes with a PCRE2 from before 10.45, to which a bare `\x` is the zero byte.
    PatternsBefore1045: ANY => [23, 0, 28], [24, 0, 24] => [24, 0, 24], [24, 12, 24] => [25, 0, 14], [25, 10, 1] => ANY;
    /// It comes with a PCRE2 from before 10.34, to which `{,2}` and `{1, 2}` are plain text, and `(?*` is an error.
    PatternsBefore1034: [23, 0, 28] => [23, 0, 28], [24, 0, 24] => [24, 0, 24], [24, 12, 24] => [25, 0, 14], [25, 10, 1] => ANY;
    /// `&&`, `||` and `? :` evaluate no more operands after an error, nor `? :` after undefined.
    LazyAfterErrors: [25, 13, 2] => ANY;
    /// Each operator counts towards the 400 references that may be followed at once.
    OperatorsCountAsReferences: [25, 13, 2] => ANY;
    /// A reference to an attribute that is being evaluated is undefined.
    CyclesAreUndefined: [25, 13, 2] => ANY;
    /// `? :` with a space is the same as `?:`.
    SpacedElvisIsTight: [25, 13, 2] => ANY;
    /// The names of `versionEQ` and its relatives ignore case, as those of other functions do.
    CaselessVersionTests: [25, 13, 2] => ANY;
    /// The parser recurses at most 500 times, and thrice for a pair of brackets.
    ShallowNesting: [25, 13, 2] => ANY;
}

/// A release of HTCondor whose answers the engine can give. The default is 25.7.2.
///
/// It parses from a version such as `24.0.12`, or from a series such as `24.0`. That gives the
/// nearest known release of the series, or its newest. Any other series is an error.
///
/// ```
/// use classad::{Ad, Form, Release, Settings, Value};
///
/// let value = |release: Release| {
///     let settings = Settings::new().with_release(release);
///     let ad = Ad::parse("[Cpus = 4; Big = Cpus ?: 1 > 8]", Form::New, &settings).unwrap();
///     ad.evaluate("Big", &settings).unwrap()
/// };
/// assert_eq!(value("23.0".parse()?), Value::Integer(4));
/// assert_eq!(value("25.0".parse()?), Value::Boolean(false));
/// assert!("99.0".parse::<Release>().is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Release {
    version: Version,
    /// A bit for each [`Behaviour`] that it has.
    behaviours: u32,
}

/// The text names no series that the engine knows.
#[derive(Clone, Debug, thiserror::Error)]
#[error("no answers are known for the release {0:?}; these series are: {all}", all = known_series())]
pub struct UnknownRelease(String);

fn known_series() -> String {
    let mut all = VERSIONS.map(|[major, minor, _]| format!("{major}.{minor}")).to_vec();
    all.dedup();
    all.join(", ")
}

/// The numbers of `24.0` or `24.0.12`. A series counts as its last release.
fn version_of(text: &str) -> Option<Version> {
    let number = |part: &str| part.parse().ok().filter(|_| !part.starts_with('+'));
    match *text.split('.').map(number).collect::<Option<Vec<_>>>()? {
        [major, minor] => Some([major, minor, u16::MAX]),
        [major, minor, patch] => Some([major, minor, patch]),
        _ => None,
    }
}

impl Release {
    /// The default release differs from itself in no way.
    pub const DEFAULT: Release = Release { version: DEFAULT, behaviours: 0 };

    fn of(version: Version) -> Release {
        let holds =
            |&[first, last]: &[Version; 2]| first <= version && (last == ANY || version <= last);
        let rows = TABLE.iter().filter(|(_, stretches)| stretches.iter().any(holds));
        Release { version, behaviours: rows.map(|(behaviour, _)| 1 << *behaviour as u32).sum() }
    }

    /// Every known release, oldest first.
    pub fn all() -> impl Iterator<Item = Release> {
        VERSIONS.into_iter().map(Release::of)
    }

    /// The known release that is likeliest to answer as this version does, even of an unknown series.
    /// `None` if the text is no version.
    pub fn nearest(version: &str) -> Option<Release> {
        let wanted = version_of(version)?;
        let of_its_series = VERSIONS.into_iter().filter(|known| known[..2] == wanted[..2]);
        let nearest = of_its_series.min_by_key(|known| known[2].abs_diff(wanted[2]));
        let earlier = || VERSIONS.into_iter().rfind(|known| *known < wanted);
        Some(Release::of(nearest.or_else(earlier).unwrap_or(VERSIONS[0])))
    }

    /// Whether the text of an ad has its attributes in one order, however the ad came about.
    #[doc(hidden)]
    pub fn sorts_attributes(self) -> bool {
        !self.has(Behaviour::HashedAttributes)
    }

    /// Whether libclassad's own parser reads several JSON ads from one stream.
    #[doc(hidden)]
    pub fn reads_streams_of_json(self) -> bool {
        !self.has(Behaviour::OneJsonAdInAStream)
    }

    #[inline(always)]
    pub(crate) fn has(self, behaviour: Behaviour) -> bool {
        self.behaviours & 1 << behaviour as u32 != 0
    }
}

impl Default for Release {
    fn default() -> Release {
        Release::DEFAULT
    }
}

impl FromStr for Release {
    type Err = UnknownRelease;

    fn from_str(text: &str) -> Result<Release, UnknownRelease> {
        let is_of_its_series =
            |known: &Release| version_of(text).is_some_and(|own| own[..2] == known.version[..2]);
        Release::nearest(text).filter(is_of_its_series).ok_or_else(|| UnknownRelease(text.into()))
    }
}

/// Such as `25.7.2`.
impl fmt::Display for Release {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.version;
        write!(out, "{major}.{minor}.{patch}")
    }
}

impl fmt::Debug for Release {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{self}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_names_known_releases_and_never_the_default() {
        assert_eq!(Release::of(DEFAULT), Release::DEFAULT);
        let mut named = TABLE.iter().flat_map(|(_, stretches)| stretches.as_flattened());
        assert!(named.all(|version| *version == ANY || VERSIONS.contains(version)));
    }

    #[test]
    fn a_version_gets_the_nearest_of_its_series_and_no_other() {
        let known = |text: &str| text.parse::<Release>().ok().map(|own| own.to_string());
        for (text, expected) in [("23.0", "23.0.28"), ("23.0.5", "23.0.3"), ("25.0.99", "25.0.14")]
        {
            assert_eq!(known(text).unwrap(), expected);
        }
        for text in ["23.6", "26.0.1", "25", "25.+7", "25.7.2.1", ""] {
            assert_eq!(known(text), None);
        }
        assert_eq!(Release::nearest("26.0.1"), Release::all().last());
    }
}
