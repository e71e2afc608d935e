//! One folder of the corpus: a request, and the answer that its source gives.

use bstr::ByteSlice;
use classad::Release;
use classad_oracle::series_of;
use serde::Serialize;

use super::expected::Expected;
use super::json;
use super::tree::Tree;
use crate::model::canon::{self, Path, Step, Value};
use crate::model::{Op, Program, Settings};
use crate::syntax::Outline;

pub const ABOUT: &str = "entry.json";
pub const INPUT: &str = "input.ad";
pub const PARTNER: &str = "partner.ad";
pub const EXPECTED: &str = "expected.json";
pub const RESERVED: &str = "flattened.json";
pub const NAME_RULE: &str = "an entry's name is lower-case letters, digits and hyphens";
/// How a source starts where the manual gives no answer.
const SILENT: &str = "Not in the manual";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Normative,
    Provisional,
}

#[derive(Serialize)]
pub struct About {
    pub description: String,
    pub source: String,
    pub status: Status,
    /// The first and the last series of HTCondor in which the answer holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<String>,
}

/// The numbers of a series such as `24.0`.
fn series(text: &str) -> Option<[u32; 2]> {
    let (major, minor) = text.split_once('.')?;
    Some([major.parse().ok()?, minor.parse().ok()?])
}

pub struct Entry {
    pub name: String,
    pub about: About,
    pub input: Program,
    /// The right-hand ad of a match.
    pub partner: Option<Program>,
    pub expected: Expected,
}

pub fn is_entry_name(name: &[u8]) -> bool {
    !name.is_empty() && name.iter().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

impl About {
    pub fn is_normative(&self) -> bool {
        self.status == Status::Normative
    }

    pub fn holds_in(&self, release: Release) -> bool {
        let own = series(series_of(&release.to_string()));
        let [since, until] =
            [&self.since, &self.until].map(|text| text.as_deref().and_then(series));
        since <= own && (until.is_none() || own <= until)
    }

    pub fn cites_the_manual(&self) -> bool {
        !self.source.starts_with(SILENT)
    }

    fn read(bytes: &[u8], faults: &mut Vec<String>) -> Option<About> {
        let file =
            json::object(bytes, &["description", "source", "status", "since", "until"], faults)?;
        let [description, source] = ["description", "source"].map(|field| {
            let text = file.get(field).and_then(|text| text.as_str()).unwrap_or_default();
            faults.extend(
                text.trim()
                    .is_empty()
                    .then(|| format!("`{field}` must be a string that is not blank")),
            );
            text.to_owned()
        });
        let status = match file.get("status").map(|status| status.as_str()) {
            None | Some(Some("normative")) => Status::Normative,
            Some(Some("provisional")) => Status::Provisional,
            _ => {
                faults.push("`status` is \"normative\" or \"provisional\"".into());
                return None;
            }
        };
        let [since, until] = ["since", "until"].map(|field| {
            let text = file.get(field)?.as_str().filter(|text| series(text).is_some());
            faults
                .extend(text.is_none().then(|| format!("`{field}` is a series, such as \"24.0\"")));
            text.map(String::from)
        });
        let about = About { description, source, status, since, until };
        if about.is_normative() && !about.cites_the_manual() {
            faults.push("an answer that is not in the manual must be provisional".into());
        }
        Some(about)
    }
}

fn read_input(bytes: &[u8], faults: &mut Vec<String>) -> Option<Program> {
    let program = Program::from_bytes(bytes, &Settings::default())
        .map_err(|error| faults.push(format!("{error:#}")))
        .ok()?;
    if program.settings.op != Op::Evaluate || program.settings.cache {
        faults.push(format!(
            "the `//!` line may set only form, dialect, now and tz; a match has a {PARTNER}"
        ));
    }
    Some(program)
}

fn read_partner(bytes: &[u8], faults: &mut Vec<String>) -> Option<Vec<u8>> {
    faults.extend(Program::has_header(bytes).then(|| format!("the `//!` line belongs in {INPUT}")));
    Some(bytes.to_vec())
}

fn is_match_result(values: &Value) -> bool {
    let Value::Ad(attributes) = values else { return false };
    let shape = [
        ("left", "ad"),
        ("leftMatchesRight", "bool"),
        ("right", "ad"),
        ("rightMatchesLeft", "bool"),
        ("symmetricMatch", "bool"),
    ];
    attributes
        .iter()
        .map(|(name, value)| (&name[..], canon::kind(value)))
        .eq(shape.map(|(name, kind)| (name.as_bytes(), kind)))
}

/// Reads one file, and puts its path before each of its faults.
fn read_file<T>(
    tree: &Tree,
    path: String,
    faults: &mut Vec<String>,
    read: fn(&[u8], &mut Vec<String>) -> Option<T>,
) -> Option<T> {
    let mut own = Vec::new();
    let content = tree.files.get(path.as_bytes()).map(|bytes| read(bytes, &mut own));
    own.extend(content.is_none().then(|| "missing".into()));
    faults.extend(own.iter().map(|fault| format!("{path}: {fault}")));
    content.flatten().filter(|_| own.is_empty())
}

impl Entry {
    /// Reads every file, however many of them have faults.
    pub fn read(name: &str, tree: &Tree, faults: &mut Vec<String>) -> Option<Entry> {
        let path = |file| format!("{name}/{file}");
        let about = read_file(tree, path(ABOUT), faults, About::read);
        let input = read_file(tree, path(INPUT), faults, read_input);
        let expected = read_file(tree, path(EXPECTED), faults, Expected::read);
        let is_match = tree.files.contains_key(path(PARTNER).as_bytes());
        let partner =
            is_match.then(|| read_file(tree, path(PARTNER), faults, read_partner)).flatten();
        if is_match
            && matches!(&expected, Some(Expected::Values(values)) if !is_match_result(values))
        {
            let shape = "the ads left and right, and the booleans leftMatchesRight, rightMatchesLeft and symmetricMatch";
            faults.push(format!("{}: a match expects {shape}", path(EXPECTED)));
        }
        let (about, input, expected) = (about?, input?, expected?);
        let partner = partner.map(|text| Program::new(&input.settings, text));
        Some(Entry { name: name.into(), about, input, partner, expected })
    }

    /// The input on one line, with the partner of a match.
    pub fn on_one_line(&self) -> Vec<u8> {
        let ads = [&self.input].into_iter().chain(&self.partner);
        bstr::join(" ", ads.flat_map(|ad| ad.text.lines().map(<[u8]>::trim_ascii)))
    }

    /// The expression of the attribute that a part of the answer belongs to, or else all the input.
    pub fn expression_at(&self, path: &Path) -> String {
        let name = |at: usize| match path.0.get(at) {
            Some(Step::Name(name)) => &name[..],
            _ => b"",
        };
        let (ad, name) = match (&self.partner, name(0)) {
            (None, attribute) => (&self.input, attribute),
            (Some(_), b"left") => (&self.input, name(1)),
            (Some(partner), b"right") => (partner, name(1)),
            (Some(_), b"rightMatchesLeft") => (&self.input, &b"Requirements"[..]),
            (Some(partner), b"leftMatchesRight") => (partner, &b"Requirements"[..]),
            (Some(_), _) => (&self.input, &b""[..]),
        };
        let written =
            Outline::of(ad).and_then(|ad| Some(ad.attributes[ad.position(name)?].value().to_vec()));
        written.unwrap_or_else(|| self.on_one_line()).to_str_lossy().into()
    }

    /// An attribute counts once, whatever it holds. So does a verdict of a match, and a rejection.
    pub fn value_count(&self) -> usize {
        let Expected::Values(Value::Ad(attributes)) = &self.expected else { return 1 };
        let each = attributes.iter().map(|(_, value)| match value {
            Value::Ad(side) if self.partner.is_some() => side.len(),
            _ => 1,
        });
        each.sum()
    }
}
