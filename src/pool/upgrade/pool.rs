//! A pool's ads as lines of the long form. Slots repeat nearly all of their lines, so each distinct
//! line is kept, and later examined, once.

use std::collections::{HashMap, HashSet};

use bstr::ByteSlice;

use super::words::{has_nested_ad, is_plain_value, names, words};
use super::{NotChecked, Place};
use crate::input::{Item, own_time};
use crate::model::{Form, Op, Program, Settings, TokenKind};
use crate::syntax::{Outline, has_secrets, markup, names_a_secret, string_value, without_secrets};

pub type LineId = u32;
pub type NameId = u32;
/// A line of an ad, with its distance from the ad's start.
pub type Held = (NameId, LineId, u32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Slot,
    Job,
    /// What the queue's log holds beside its jobs. It is never matched.
    Record,
}

pub struct Line {
    pub name: String,
    pub name_id: NameId,
    pub value: String,
    pub is_plain: bool,
    /// The attributes that it may use, in either ad of a match.
    pub mentions: Vec<NameId>,
    /// It uses a whole ad, or a name that it computes.
    pub uses_anything: bool,
    /// By which releases. They are given the ad without it.
    pub is_rejected: [bool; 2],
}

pub struct Ad {
    pub role: Role,
    pub file: String,
    pub start: u64,
    /// By name.
    pub lines: Vec<Held>,
}

#[derive(Default)]
pub struct Pool {
    pub ads: Vec<Ad>,
    pub lines: Vec<Line>,
    line_ids: HashMap<String, LineId>,
    name_ids: HashMap<String, NameId>,
    /// When the ads were saved.
    pub time: Option<i64>,
    pub not_checked: Vec<NotChecked>,
}

/// Code in the new syntax as one line of the long form, whose strings have other escapes.
pub fn as_one_line(code: &str) -> String {
    let (mut out, mut done) = (String::new(), 0);
    for word in words(code) {
        let gap = &code[done..word.range.start];
        out += if gap.bytes().all(|byte| byte == b' ') { gap } else { " " };
        match string_value(word.text.as_bytes()).filter(|_| word.kind == TokenKind::String) {
            Some(string) => {
                out += &format!(
                    "\"{}\"",
                    string.to_str_lossy().replace('"', "\\\"").replace(['\n', '\r', '\0'], " ")
                )
            }
            None => out += word.text,
        }
        done = word.range.end;
    }
    out.trim().into()
}

/// An attribute's expression as it is written. Printing it again would give it our engine's reading.
fn expression_of(outline: &Outline, position: usize) -> Option<String> {
    let (alone, value) = (outline.with_only([position]), outline.attributes[position].value());
    let code = match alone.settings.form {
        Form::Json if value.starts_with(b"\"\\/") => {
            let text: String = serde_json::from_slice(value).ok()?;
            text.get("/Expr(".len()..text.len().checked_sub(")/".len())?)?.into()
        }
        Form::Xml if value.starts_with(b"<e>") => {
            markup::embedded_code(&alone).pop()?.replace("&quot;", "\"").replace("&apos;", "'")
        }
        Form::Json | Form::Xml => {
            let ad = alone.settings.parse(&alone.text, &alone.settings.native())?;
            ad.get(&outline.attributes[position].name)?.to_string().into_bytes()
        }
        Form::New | Form::Long => value.into(),
    };
    Some(as_one_line(&code.to_str_lossy()))
}

impl Pool {
    pub fn add(&mut self, mut item: Item, role: Role) {
        // An item shows its expression, so none may be a secret.
        if names_a_secret(&item.program.text) && has_secrets(&item.program) {
            item.program = without_secrets(std::mem::take(&mut item.program));
        }
        let (text, mut lines) = (&item.program.text, Vec::new());
        self.time = self.time.max(own_time(text));
        if item.program.settings.form == Form::Long {
            for (offset, line) in (0..).zip(text.lines()) {
                lines.extend(self.intern_or_leave(line.to_str_lossy().trim(), &item, offset));
            }
        } else if let Some(outline) = Outline::of(&item.program) {
            let (mut searched, mut offset) = (0, 0);
            for (position, written) in outline.attributes.iter().enumerate() {
                let skipped = text[searched..].find(&written.text).unwrap_or(0);
                offset += text[searched..searched + skipped].find_iter("\n").count() as u32;
                searched += skipped;
                let value = expression_of(&outline, position).unwrap_or_default();
                if value.starts_with("\"/Expr(") {
                    self.leave(
                        &item,
                        offset,
                        "An expression that has lost its backslashes, and so is read as a string.",
                    );
                }
                lines.extend(self.intern_or_leave(
                    &format!("{} = {value}", written.name.to_str_lossy()),
                    &item,
                    offset,
                ));
            }
        } else {
            return self.leave(
                &item,
                0,
                "An ad that cannot be cut into its attributes; save it with `-long`.",
            );
        }
        self.push(role, &item.file, item.line, lines);
    }

    pub(super) fn push(&mut self, role: Role, file: &str, start: u64, mut lines: Vec<Held>) {
        // Of two lines with one name, the later counts.
        lines.reverse();
        lines.sort_by_key(|(name, ..)| *name);
        lines.dedup_by_key(|(name, ..)| *name);
        lines.shrink_to_fit();
        self.ads.extend((!lines.is_empty()).then(|| Ad { role, file: file.into(), start, lines }));
    }

    fn leave(&mut self, item: &Item, offset: u32, what: &str) {
        self.not_checked.push(NotChecked::at(&item.file, item.line + u64::from(offset), what));
    }

    fn name_id(&mut self, name: &str) -> NameId {
        let next = self.name_ids.len() as NameId;
        *self.name_ids.entry(name.to_ascii_lowercase()).or_insert(next)
    }

    pub fn known_name(&self, name: &str) -> Option<NameId> {
        self.name_ids.get(&name.to_ascii_lowercase()).copied()
    }

    fn intern_or_leave(&mut self, text: &str, item: &Item, offset: u32) -> Option<Held> {
        let held = self.intern(text, offset);
        if held.is_none() && !text.is_empty() && !text.starts_with('#') {
            self.leave(item, offset, "A line that is no attribute of an ad.");
        }
        held
    }

    pub(super) fn intern(&mut self, text: &str, offset: u32) -> Option<Held> {
        if let Some(&id) = self.line_ids.get(text) {
            return Some((self.lines[id as usize].name_id, id, offset));
        }
        let (name, value) = text
            .split_once('=')
            .filter(|(name, _)| !name.is_empty() && !name.starts_with(['#', '\'']))?;
        let (name, value, id) = (name.trim_end(), value.trim(), self.lines.len() as LineId);
        let (name_id, is_plain) = (self.name_id(name), is_plain_value(value));
        let (mentions, uses_anything) =
            if is_plain { Default::default() } else { self.mentions(value) };
        let (name, value) = (name.into(), value.into());
        self.lines.push(Line {
            name,
            name_id,
            value,
            is_plain,
            mentions,
            uses_anything,
            is_rejected: [false; 2],
        });
        self.line_ids.insert(text.into(), id);
        Some((name_id, id, offset))
    }

    /// Our engine stops early in some lines that another release reads whole, so the words count too.
    fn mentions(&mut self, value: &str) -> (Vec<NameId>, bool) {
        let ad = Program::new(
            &Settings::default().with(Op::Evaluate, Form::Long),
            format!("a = {value}"),
        );
        let read = Outline::of(&ad).map(|outline| outline.mentions(0).clone()).unwrap_or_default();
        let words = words(value);
        let written = names(&words).into_iter().map(|at| words[at].text.to_owned());
        let all = written.chain(read.names.iter().map(|name| name.to_str_lossy().into_owned()));
        (
            all.map(|name| self.name_id(&name)).collect::<HashSet<_>>().into_iter().collect(),
            read.anything,
        )
    }

    pub fn has_nested_ads(&self) -> bool {
        self.lines.iter().any(|line| !line.is_plain && has_nested_ad(&line.value))
    }

    pub fn line(&self, id: LineId) -> &Line {
        &self.lines[id as usize]
    }

    /// These lines of some ads, and all that they may use, in order.
    pub fn used_by(&self, ads: &[&Ad], start: impl IntoIterator<Item = LineId>) -> Vec<LineId> {
        let (mut reached, mut waiting) = (HashSet::new(), Vec::from_iter(start));
        while let Some(id) = waiting.pop() {
            if !reached.insert(id) {
                continue;
            }
            let line = self.line(id);
            if line.uses_anything {
                reached.extend(ads.iter().flat_map(|ad| ad.line_ids()));
                break;
            }
            waiting.extend(
                line.mentions
                    .iter()
                    .flat_map(|&name| ads.iter().filter_map(move |ad| ad.named(name))),
            );
        }
        let mut lines = Vec::from_iter(reached);
        lines.sort_unstable();
        lines
    }

    /// These lines as an ad for one release.
    pub fn program(&self, lines: &[LineId], side: usize, settings: &Settings) -> Program {
        let taken = lines.iter().map(|&id| self.line(id)).filter(|line| !line.is_rejected[side]);
        Program::new(
            settings,
            taken.flat_map(|line| [&line.name, " = ", &line.value, "\n"]).collect::<String>(),
        )
    }

    /// Whether a schedd holds the ad in its queue, in whichever file it was given.
    pub fn is_queued(&self, ad: &Ad) -> bool {
        ad.role != Role::Slot || self.known_name("ProcId").and_then(|name| ad.named(name)).is_some()
    }

    pub fn place(&self, ad: &Ad, id: LineId, offset: u32) -> Place {
        let plain = |name| {
            let line = self.line(ad.named(self.known_name(name)?)?);
            line.is_plain.then(|| line.value.trim_matches('"').to_owned())
        };
        let job =
            || Some(format!("{}.{}", plain("ClusterId")?, plain("ProcId").unwrap_or("0".into())));
        Place {
            file: ad.file.clone(),
            line: ad.start + u64::from(offset),
            name: self.line(id).name.clone(),
            ad: plain("Name").or_else(job),
            owner: ["Owner", "User", "Machine"].into_iter().find_map(plain),
            ..Place::default()
        }
    }
}

impl Ad {
    pub fn named(&self, name: NameId) -> Option<LineId> {
        Some(self.lines[self.lines.binary_search_by_key(&name, |(name, ..)| *name).ok()?].1)
    }

    pub fn line_ids(&self) -> impl Iterator<Item = LineId> {
        self.lines.iter().map(|(_, id, _)| *id)
    }
}
