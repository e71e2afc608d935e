//! Everything outside an ad that can change its meaning.

use std::fmt;
use std::sync::Arc;

use crate::limits::DEFAULT_STEPS;
use crate::release::{Behaviour, Release};
use crate::time::Zone;

/// The two variants of the language.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// HTCondor's default: `MY` and `CurrentTime` exist, and in a match an unknown name is
    /// sought in the other ad.
    #[default]
    Compatible,
    /// HTCondor with `STRICT_CLASSAD_EVALUATION`.
    Strict,
}

/// Answers `userHome` and `userMap`. Without one, no user is known.
pub trait Users: Send + Sync {
    /// The user's home directory.
    fn home(&self, _user: &[u8]) -> Option<Vec<u8>> {
        None
    }

    /// The user's groups in the named map, separated by commas.
    fn groups(&self, _map: &[u8], _user: &[u8]) -> Option<Vec<u8>> {
        None
    }
}

/// The time zone is neither in the system's database nor a POSIX rule.
#[derive(Clone, Debug, thiserror::Error)]
#[error("unknown time zone {0:?}; use a name such as UTC or America/Chicago")]
pub struct UnknownZone(String);

/// The release, dialect, clock, time zone, random source and user look-ups of an evaluation.
///
/// The defaults are 25.7.2, the compatible dialect, the system's clock and UTC.
///
/// ```
/// use classad::{Ad, Settings, Value};
///
/// let settings = Settings::new().with_now(1_700_000_000).with_time_zone("America/Chicago")?;
/// let ad: Ad = r#"[Hour = formatTime(time(), "%H")]"#.parse()?;
/// assert_eq!(ad.evaluate("Hour", &settings)?, Value::from("16"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Settings {
    pub(crate) release: Release,
    pub(crate) dialect: Dialect,
    pub(crate) now: Option<i64>,
    pub(crate) zone: Zone,
    pub(crate) random: Option<Arc<dyn Fn() -> u64 + Send + Sync>>,
    pub(crate) users: Option<Arc<dyn Users>>,
    pub(crate) step_limit: u64,
    pub(crate) strict_long_form: bool,
}

impl Settings {
    /// The defaults.
    pub const fn new() -> Self {
        Settings {
            release: Release::DEFAULT,
            dialect: Dialect::Compatible,
            now: None,
            zone: Zone::UTC,
            random: None,
            users: None,
            step_limit: DEFAULT_STEPS,
            strict_long_form: false,
        }
    }

    /// Selects the release whose answers are given, for parsing and for evaluation.
    #[must_use]
    pub fn with_release(self, release: Release) -> Self {
        Settings { release, ..self }
    }

    /// The release whose answers are given.
    pub fn release(&self) -> Release {
        self.release
    }

    /// Selects the dialect, for parsing and for evaluation.
    #[must_use]
    pub fn with_dialect(self, dialect: Dialect) -> Self {
        Settings { dialect, ..self }
    }

    /// Stops the clock at these seconds since the epoch.
    #[must_use]
    pub fn with_now(self, seconds: i64) -> Self {
        Settings { now: Some(seconds), ..self }
    }

    /// Sets the local zone, by its IANA name or as a POSIX rule.
    pub fn with_time_zone(self, name: &str) -> Result<Self, UnknownZone> {
        let zone = Zone::named(name).ok_or_else(|| UnknownZone(name.into()))?;
        Ok(Settings { zone, ..self })
    }

    /// Sets where `random` gets its uniformly distributed bits.
    #[must_use]
    pub fn with_random(self, source: impl Fn() -> u64 + Send + Sync + 'static) -> Self {
        Settings { random: Some(Arc::new(source)), ..self }
    }

    /// Sets who answers `userHome` and `userMap`.
    #[must_use]
    pub fn with_users(self, users: impl Users + 'static) -> Self {
        Settings { users: Some(Arc::new(users)), ..self }
    }

    /// Bounds the work of one call. A step is about one operator; the default is 50 million.
    #[must_use]
    pub fn with_step_limit(self, steps: u64) -> Self {
        Settings { step_limit: steps, ..self }
    }

    /// Rejects the long form's lines that libclassad reads as something else than they say: text
    /// after the expression, a name that is none, a repeated name and a zero byte.
    ///
    /// ```
    /// use classad::{Ad, Form, Settings};
    ///
    /// let (text, settings) = ("Memory = 2,048", Settings::new());
    /// assert_eq!(Ad::parse(text, Form::Long, &settings)?.to_string(), "[ Memory = 2 ]");
    /// assert!(Ad::parse(text, Form::Long, &settings.with_strict_long_form(true)).is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn with_strict_long_form(self, is_strict: bool) -> Self {
        Settings { strict_long_form: is_strict, ..self }
    }

    #[inline(always)]
    pub(crate) fn has(&self, behaviour: Behaviour) -> bool {
        self.release.has(behaviour)
    }

    pub(crate) fn compatible(&self) -> bool {
        self.dialect == Dialect::Compatible
    }

    pub(crate) fn clock(&self) -> i64 {
        self.now.unwrap_or_else(|| jiff::Timestamp::now().as_second())
    }

    pub(crate) fn random_bits(&self) -> u64 {
        self.random.as_ref().map_or_else(|| fastrand::u64(..), |source| source())
    }
}

impl Default for Settings {
    fn default() -> Self {
        Settings::new()
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Settings")
            .field("release", &self.release)
            .field("dialect", &self.dialect)
            .field("now", &self.now)
            .field("zone", &self.zone)
            .field("step_limit", &self.step_limit)
            .field("strict_long_form", &self.strict_long_form)
            .finish_non_exhaustive()
    }
}
