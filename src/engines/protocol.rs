//! The JSON lines that adapters speak; see docs/adapters.md. Unknown fields are ignored.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use strum::VariantArray;

use crate::generate::FeatureSet;
use crate::model::script::{Step, Verb};
use crate::model::{Accessor, Dialect, Form, Op, Settings};

pub const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Greeting {
    pub protocol: u32,
}

#[derive(Serialize, Deserialize)]
pub struct Introduction {
    pub protocol: u32,
    pub name: String,
    pub version: String,
    #[serde(flatten)]
    pub abilities: Abilities,
}

/// What an engine can be asked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Abilities {
    #[serde(deserialize_with = "known")]
    pub operations: Vec<Op>,
    #[serde(deserialize_with = "known", default = "only_default")]
    pub forms: Vec<Form>,
    #[serde(deserialize_with = "known", default = "only_default")]
    pub dialects: Vec<Dialect>,
    #[serde(deserialize_with = "known", default = "Accessor::all")]
    pub accessors: Vec<Accessor>,
    /// The steps of `edit`.
    #[serde(deserialize_with = "known", default = "Verb::all")]
    pub verbs: Vec<Verb>,
    /// It takes the present from `now`. Otherwise what depends on the clock is not compared.
    #[serde(default)]
    pub clock: bool,
    /// It takes the zone from `tz`. Otherwise it is asked only in UTC.
    #[serde(default)]
    pub zones: bool,
    /// It takes `cache`, even if only to ignore it. Otherwise it is asked only with the cache off.
    #[serde(default)]
    pub cache: bool,
    /// It answers a request that has `trace` with the lines that it ran.
    #[serde(default)]
    pub coverage: bool,
    /// The features that it lacks, such as `call:debug`. Fuzzing leaves them out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub without: Vec<String>,
}

fn only_default<T: Default>() -> Vec<T> {
    vec![T::default()]
}

/// Reads a list of words, skipping unknown ones, which a later version may have added.
fn known<'de, D: Deserializer<'de>, T: DeserializeOwned>(from: D) -> Result<Vec<T>, D::Error> {
    let words = Vec::<String>::deserialize(from)?;
    Ok(words.into_iter().filter_map(|word| serde_json::from_value(word.into()).ok()).collect())
}

impl Abilities {
    /// Each thing that it can be asked, in the words of a handshake.
    pub fn offers(&self) -> Vec<String> {
        let flags = [("clock", self.clock), ("zones", self.zones), ("cache", self.cache)];
        let has = |op| self.operations.contains(&op);
        let accessors = self.accessors.iter().filter(|_| has(Op::Accessors));
        let verbs = self.verbs.iter().filter(|_| has(Op::Edit));
        (self.operations.iter().map(Op::to_string))
            .chain(self.forms.iter().map(Form::to_string))
            .chain(self.dialects.iter().map(Dialect::to_string))
            .chain(accessors.map(|name| format!("the accessor {}", <&str>::from(name))))
            .chain(verbs.map(|name| format!("the verb {}", <&str>::from(name))))
            .chain(flags.iter().filter(|(_, is_set)| *is_set).map(|(name, _)| (*name).into()))
            .collect()
    }

    /// What it says that it lacks, and the verbs that it does not list.
    pub fn missing_features(&self) -> FeatureSet {
        let verbs = Verb::all().into_iter().filter(|verb| !self.verbs.contains(verb));
        let named = self.without.iter().filter_map(|word| word.parse().ok());
        named.chain(verbs.map(FeatureSet::of_verb)).collect()
    }

    pub fn all() -> Abilities {
        Abilities {
            operations: Op::VARIANTS.iter().copied().filter(|op| !op.is_relation()).collect(),
            forms: Form::VARIANTS.into(),
            dialects: Dialect::VARIANTS.into(),
            accessors: Accessor::all(),
            verbs: Verb::all(),
            coverage: false,
            clock: true,
            zones: true,
            cache: true,
            without: Vec::new(),
        }
    }

    pub fn allow(&self, settings: &Settings) -> bool {
        self.operations.contains(&settings.op)
            && (settings.op != Op::Accessors || !self.accessors.is_empty())
            && (settings.op != Op::Edit || !self.verbs.is_empty())
            && self.forms.contains(&settings.form)
            && settings.op.forms().contains(&settings.form)
            && (self.cache || !settings.cache)
            && self.dialects.contains(&settings.dialect)
            && (self.zones || settings.tz == "UTC")
    }
}

/// Bytes that travel as base64, since ClassAd text need not be UTF-8.
#[derive(Default)]
pub struct Bytes(pub Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        BASE64_STANDARD.encode(&self.0).serialize(to)
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Bytes, D::Error> {
        BASE64_STANDARD
            .decode(String::deserialize(from)?)
            .map(Bytes)
            .map_err(|_| D::Error::custom("not base64"))
    }
}

#[derive(Serialize, Deserialize)]
pub struct RequestFrame {
    pub id: u64,
    #[serde(flatten)]
    pub settings: Settings,
    pub ad: Bytes,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partner: Option<Bytes>,
    /// For `edit`: the script of `ad`, taken apart.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub steps: Option<Vec<StepFrame>>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub trace: bool,
}

#[derive(Serialize)]
pub struct StepFrame {
    verb: Verb,
    ad: usize,
    other: usize,
    name: String,
    expression: Bytes,
}

impl From<Step<'_>> for StepFrame {
    fn from(Step { verb, ad, other, name, expression }: Step<'_>) -> StepFrame {
        let (name, expression) = (String::from_utf8_lossy(name).into(), Bytes(expression.into()));
        StepFrame { verb, ad, other, name, expression }
    }
}

#[derive(Serialize, Deserialize)]
pub struct ResponseFrame {
    pub id: u64,
    #[serde(flatten)]
    pub reply: Reply,
    /// The messages of the adapter's self-checks that failed on this program.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_checks: Vec<String>,
    /// For a request with `trace`: each line that it ran, as a frame, in the order of their first runs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "kebab-case")]
pub enum Reply {
    Value {
        value: Bytes,
    },
    Rejected,
    TooLarge,
    Timeout,
    Unsupported,
    Crashed {
        #[serde(default)]
        message: String,
        /// Innermost first, each `FUNCTION` or `FUNCTION (FILE:LINE)`.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        stack: Vec<String>,
    },
}
