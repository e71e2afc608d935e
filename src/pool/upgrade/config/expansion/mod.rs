//! The expansion of `$(NAME)` and of functions such as `$INT(NAME)`.

mod functions;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use super::calls::{masked, next_call};
use super::lines::is_name_character;
use super::macros::{Author, Kind, Macros, Origin, Standpoint, Way, key, split_subsystem};

/// Deeper than this, macros refer to one another in a circle.
pub const DEEPEST: usize = 64;
/// Macros that double one another would otherwise fill the memory.
const MOST_EXPANSIONS: usize = 10_000;
/// The ways in which one value is expanded, where its macros have several definitions.
pub const MOST_WAYS: usize = 1024;

const DOLLAR: &str = "$(DOLLAR)";
/// What HTCondor defines for each machine, daemon or job. Each is one number or one word, which no
/// release reads otherwise. A `*` stands for any ending.
const FACTS: &str = "ARCH OPSYS* UNAME_* UTSNAME_* DETECTED_* FULL_HOSTNAME HOSTNAME IP_ADDRESS* IPV4_ADDRESS \
    IPV6_ADDRESS TILDE SUBSYSTEM LOCALNAME USERNAME PID PPID REAL_UID REAL_GID CONFIG_ROOT PYTHON3 CONDOR_VERSION* \
    CONDOR_PLATFORM CONDORISADMIN ISWINDOWS ISLINUX CLUSTER CLUSTERID PROCESS PROCID NODE STEP ROW ITEMINDEX \
    SUBMIT_FILE SUBMIT_TIME YEAR MONTH DAY";

/// Values that take the place of those in the files.
pub type Replaced = HashMap<Origin, String>;

/// One macro of a value, or of a macro in it.
#[derive(Clone, Debug)]
pub struct Use {
    pub written: String,
    /// Of what it became.
    pub range: Range<usize>,
    /// It stands in the value itself.
    pub is_outermost: bool,
    /// It became the name of an attribute, since it has no value here or is not to be shown.
    pub is_stand_in: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Expanded {
    pub text: String,
    /// Each comes after those inside it.
    pub macros: Vec<Use>,
    /// The positions of the definitions that it takes in, at any remove.
    pub definitions: BTreeSet<usize>,
    /// Those of them that a function such as `$INT` evaluates.
    pub evaluated: BTreeSet<usize>,
    /// Those of them that go into a function which is not carried out, so that nobody knows what an edit does.
    pub opaque: BTreeSet<usize>,
    /// Those of them in whose place another may count.
    pub chosen: BTreeSet<usize>,
    /// The macros outside strings, as written, that could stand for any text.
    pub unknown: BTreeSet<String>,
    /// The macros that nothing defines, in a scope that is known whole.
    pub empty: BTreeSet<String>,
    /// Of the longest chain of macros in it.
    pub depth: usize,
    pub way: Way,
    /// The ways that differ from this one in one choice.
    other_ways: Vec<Way>,
}

impl Expanded {
    /// Puts the macros back into a text that quotes this one's stand-ins.
    pub fn with_macros_back(&self, text: &str) -> String {
        let mut stand_ins: Vec<_> = self.macros.iter().filter(|used| used.is_stand_in).collect();
        // One name may be a part of another.
        stand_ins.sort_by_key(|used| std::cmp::Reverse(used.range.len()));
        stand_ins.into_iter().fold(text.into(), |text: String, used| {
            text.replace(&self.text[used.range.clone()], &used.written)
        })
    }

    /// The position in the value as written of a position in this text.
    pub fn position_as_written(&self, at: usize) -> usize {
        let mut written = at;
        for used in self.macros.iter().filter(|used| used.is_outermost && used.range.start <= at) {
            written = match at < used.range.end {
                true => written - (at - used.range.start),
                false => written + used.written.len() - used.range.len(),
            };
        }
        written
    }
}

/// How to expand, beside the [`Way`].
#[derive(Clone, Copy, Default)]
pub struct Options<'o> {
    pub replaced: Option<&'o Replaced>,
    /// The definitions whose values are not to be shown.
    pub hidden: Option<&'o BTreeSet<usize>>,
    /// What has no value is empty, and has no stand-in.
    pub as_htcondor: bool,
}

/// Outside brackets, a default may have only a few marks. With any other, the whole stays as text.
fn is_a_default(text: &str) -> bool {
    let mut depth = 0;
    text.chars().all(|letter| {
        depth += i32::from(letter == '(');
        let is_allowed = depth > 0 || is_name_character(letter) || "$,:\\ ".contains(letter);
        depth -= i32::from(letter == ')');
        is_allowed
    })
}

fn is_a_fact(key: &str) -> bool {
    let is_it =
        |fact: &str| fact.strip_suffix('*').map_or(key == fact, |start| key.starts_with(start));
    FACTS.split_ascii_whitespace().any(is_it)
}

impl Macros {
    pub fn expand(
        &self,
        text: &str,
        from: Standpoint,
        way: &Way,
        options: Options<'_>,
    ) -> Expanded {
        let out = Expanded { way: way.clone(), ..Expanded::default() };
        let mut expansion = Expansion { macros: self, options, left: MOST_EXPANSIONS, out };
        expansion.append(text, from, 0);
        expansion.out
    }

    /// What `condor_config_val` makes of a text, with these definitions and no others.
    pub fn expand_as_htcondor(&self, text: &str) -> String {
        let options = Options { as_htcondor: true, ..Options::default() };
        let way = Way { subsystem: Some("TOOL".into()), ..Way::default() };
        self.expand(text, Standpoint::LAST, &way, options).text
    }

    /// Whether a name is defined as something, which may still expand to nothing.
    pub fn has_raw_value(&self, name: &str) -> bool {
        let all = self.candidates(&key(name), Standpoint::LAST, Some("TOOL")).into_iter();
        match all.map(|position| &self.definitions[position]).find(|own| own.chance.is_taken) {
            Some(definition) => !definition.value.text.is_empty(),
            None => self.default_of(name).is_some_and(|default| !default.is_empty()),
        }
    }

    /// The distinct texts that it may become, and whether those are all. The ways with the fewest
    /// choices come first.
    pub fn expand_every_way(&self, text: &str, from: Standpoint) -> (Vec<Expanded>, bool) {
        let name = from.own.map_or(String::new(), |own| key(&self.definitions[own].name));
        let subsystem = split_subsystem(&name).map(|(subsystem, _)| subsystem.into());
        let mut ways = vec![Way { subsystem, ..Way::default() }];
        let (mut met, mut found) = (HashSet::from([ways[0].clone()]), Vec::<Expanded>::new());
        for next in 0..MOST_WAYS {
            let Some(way) = ways.get(next) else { break };
            let mut expanded = self.expand(text, from, way, Options::default());
            let others = std::mem::take(&mut expanded.other_ways).into_iter();
            let room = (MOST_WAYS + 1).saturating_sub(ways.len());
            ways.extend(others.filter(|other| met.insert(other.clone())).take(room));
            match found.iter_mut().find(|other| other.text == expanded.text) {
                Some(same) => {
                    same.definitions.extend(expanded.definitions);
                    same.evaluated.extend(expanded.evaluated);
                    same.opaque.extend(expanded.opaque);
                }
                None => found.push(expanded),
            }
        }
        (found, ways.len() <= MOST_WAYS)
    }
}

/// What came of a macro.
#[derive(PartialEq)]
enum Became {
    Value,
    /// A stand-in for one number, word or string.
    Harmless,
    /// A stand-in for any text.
    Unknown,
}

struct Expansion<'e> {
    macros: &'e Macros,
    options: Options<'e>,
    left: usize,
    out: Expanded,
}

impl Expansion<'_> {
    fn append(&mut self, text: &str, from: Standpoint, depth: usize) {
        self.out.depth = self.out.depth.max(depth);
        let mut done = 0;
        while let Some(call) = next_call(text, done) {
            self.out.text += &text[done..call.range.start];
            self.left = self.left.saturating_sub(1);
            let (written, start) = (&text[call.range.clone()], self.out.text.len());
            let became = match call.function {
                _ if depth >= DEEPEST || self.left == 0 => Some(Became::Unknown),
                "" => self.append_macro(call.inner, from, depth + 1),
                // It gets its value when the job has matched.
                "$" => (!self.options.as_htcondor).then_some(Became::Harmless),
                function => Some(self.append_function(function, call.inner, from, depth + 1)),
            };
            let Some(became) = became else {
                done = call.range.start + 1 + call.function.len();
                self.out.text += &text[call.range.start..done];
                continue;
            };
            let is_stand_in = became != Became::Value && !self.options.as_htcondor;
            if is_stand_in {
                // The stand-in for a number would hide that a unit follows it.
                let after =
                    text[call.range.end..].split(|next: char| !next.is_ascii_alphanumeric()).next();
                let has_unit = after.is_some_and(|word| {
                    word.len() == 1 && "BKMGT".contains(&word.to_ascii_uppercase())
                });
                let is_unknown = (became == Became::Unknown || has_unit) && !self.is_in_a_string();
                self.out.unknown.extend(is_unknown.then(|| written.into()));
                // A rewrite inside a function must not change its stand-in.
                let name = if call.function.is_empty() { call.inner } else { call.function };
                self.out.text +=
                    &format!("_{}_", name.replace(|own: char| !own.is_ascii_alphanumeric(), "_"));
            }
            let rest = &text[call.range.end..];
            let comes_too_late =
                self.starts_with_itself(rest, from) && !self.starts_with_itself(written, from);
            let joins = self.joins_with(rest, start, written) && !comes_too_late;
            if joins {
                self.out.text.pop();
                let end = self.out.text.len();
                self.out.macros.iter_mut().for_each(|used| {
                    used.range = used.range.start.min(end)..used.range.end.min(end)
                });
            }
            let (written, range) = (written.into(), start..self.out.text.len());
            self.out.macros.push(Use { written, range, is_outermost: depth == 0, is_stand_in });
            if joins {
                return self.append(&format!("${rest}"), from, depth);
            }
            done = call.range.end;
        }
        self.out.text += &text[done..];
    }

    /// HTCondor reads a value again once it is put in, so a lone `$` at its end goes with what follows.
    /// It puts in `$(DOLLAR)` last of all, when only another of those is left to go with.
    fn joins_with(&self, rest: &str, start: usize, written: &str) -> bool {
        let (value, is_dollar) =
            (&self.out.text[start..], |text: &str| text.eq_ignore_ascii_case(DOLLAR));
        let mut last = self.out.macros.iter().filter(|used| used.range.end == self.out.text.len());
        let is_put_in_last = is_dollar(written)
            || last.any(|used| is_dollar(&used.written) && !used.range.is_empty());
        (value.len() - value.trim_end_matches('$').len()) % 2 == 1
            && !rest.is_empty()
            && (!is_put_in_last || rest.get(..DOLLAR.len()).is_some_and(is_dollar))
    }

    /// A definition's own name has been put in before any other macro.
    fn starts_with_itself(&self, text: &str, from: Standpoint) -> bool {
        let name = text.strip_prefix("$(").and_then(|rest| rest.split([')', ':']).next());
        name.zip(from.own)
            .is_some_and(|(name, own)| self.macros.definitions[own].is_named(&key(name)))
    }

    fn is_in_a_string(&self) -> bool {
        self.out.text.replace("\\\"", "").matches('"').count() % 2 == 1
    }

    /// Expands something without appending it. `None` if it has a stand-in.
    fn aside(&mut self, expand: impl FnOnce(&mut Self) -> Became) -> Option<String> {
        let (length, uses) = (self.out.text.len(), self.out.macros.len());
        let became = expand(self);
        let is_whole = self.out.macros.split_off(uses).iter().all(|used| !used.is_stand_in);
        Some(self.out.text.split_off(length)).filter(|_| is_whole && became == Became::Value)
    }

    fn text_aside(&mut self, text: &str, from: Standpoint, depth: usize) -> Option<String> {
        self.aside(|this| {
            this.append(text, from, depth);
            Became::Value
        })
    }

    /// `None` if it is no macro after all.
    fn append_macro(&mut self, inner: &str, from: Standpoint, depth: usize) -> Option<Became> {
        let end = masked(inner).find(':');
        let (name, default) =
            (&inner[..end.unwrap_or(inner.len())], end.map(|end| &inner[end + 1..]));
        if !masked(name).chars().all(is_name_character) || !default.is_none_or(is_a_default) {
            return None;
        }
        let Some(name) = self.text_aside(name, from, depth) else { return Some(Became::Unknown) };
        name.chars()
            .all(is_name_character)
            .then(|| self.append_named(&key(&name), default, from, depth))
    }

    fn append_named(
        &mut self,
        name: &str,
        default: Option<&str>,
        from: Standpoint,
        depth: usize,
    ) -> Became {
        let macros = self.macros;
        let (text, from, is_defined) = match self.choose(name, from) {
            _ if name == "DOLLAR" => {
                self.out.text.push('$');
                return Became::Value;
            }
            Some(position) => {
                let definition = &macros.definitions[position];
                self.out.definitions.insert(position);
                let is_hidden = self.options.hidden.is_some_and(|all| all.contains(&position));
                if is_hidden || definition.author == Author::Computed {
                    return Became::Harmless;
                }
                if definition.author == Author::Unread {
                    return Became::Unknown;
                }
                let replaced = self.options.replaced.and_then(|all| all.get(&definition.origin()));
                let text = replaced.unwrap_or(&definition.value.text);
                let text = if macros.is_blank(position) { String::new() } else { text.clone() };
                let own = Standpoint { own: Some(position), ..from };
                let from = if text.is_empty() { from } else { own };
                (text, from, true)
            }
            // A number stands for an argument of a template.
            None if is_a_fact(name) || name.parse::<u8>().is_ok() => return Became::Harmless,
            None => match macros.default_of(name) {
                Some(text) if !text.is_empty() => (text, Standpoint { own: None, ..from }, true),
                text => (String::new(), from, text.is_some()),
            },
        };
        let own = from.own.map(|own| &macros.definitions[own]);
        let builds_on_itself = own.filter(|own| own.is_named(name));
        // In a branch that this way does not take.
        let is_defined_elsewhere = || !macros.candidates(name, from, None).is_empty();
        let may_be_in_another_file =
            macros.kind == Kind::Files && text.is_empty() && !is_defined_elsewhere();
        match default.filter(|_| text.is_empty()) {
            Some(default) => self.append(default, from, depth),
            // A line under `if defined` counts only where the earlier value is there.
            None if may_be_in_another_file && builds_on_itself.is_some() => {
                return if builds_on_itself.is_some_and(|own| own.chance.is_taken) {
                    Became::Unknown
                } else {
                    Became::Harmless
                };
            }
            None if is_defined => self.append(&text, from, depth),
            // In a transform, that is an attribute of the job.
            None if name.starts_with("MY.") && macros.kind != Kind::Submit => {
                return Became::Harmless;
            }
            None if macros.kind == Kind::Dump || is_defined_elsewhere() => {
                self.out.empty.insert(name.into());
            }
            None => return Became::Unknown,
        }
        Became::Value
    }

    /// The definition that counts for a name. It notes the ways in which another would.
    fn choose(&mut self, name: &str, from: Standpoint) -> Option<usize> {
        let (macros, Expanded { way, other_ways, chosen, .. }) = (self.macros, &mut self.out);
        if way.subsystem.is_none() {
            let subsystems = macros.subsystems_of(name).cloned();
            other_ways.extend(subsystems.map(|own| Way { subsystem: Some(own), ..way.clone() }));
        }
        let all = macros.candidates(name, from, way.subsystem.as_deref());
        let (latest, definition) =
            (*all.first()?, |position: &usize| &macros.definitions[*position]);
        let taken = || all.iter().copied().find(|position| definition(position).chance.is_taken);
        let position = way.pins.get(&latest).copied().unwrap_or_else(taken);
        let may_be_default = !all.iter().any(|each| definition(each).chance.is_sure())
            && macros.default_of(name).is_some();
        let others = all.iter().copied().map(Some).chain(may_be_default.then_some(None));
        for other in others.filter(|other| *other != position && !way.pins.contains_key(&latest)) {
            let pins = way.pins.clone().into_iter().chain([(latest, other)]).collect();
            other_ways.push(Way { pins, ..way.clone() });
        }
        chosen.extend(position.filter(|own| all.len() > 1 || key(&definition(own).name) != name));
        position
    }
}
