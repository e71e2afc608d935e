//! Finds a string that some regular expressions take and others do not, by running their automata side by side.

use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;

use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::util::{start, syntax};
use regex_automata::{Anchored, MatchKind};

/// The plainest come first.
const PRINTABLE: &[u8] = b"abcdefghijklmnopqrstuvwxyz0123456789-_.,/ @:ABCDEFGHIJKLMNOPQRSTUVWXYZ=+*?#%&;<>!$'()[]^`{|}~\"\\\t";
const MOST_BYTES: usize = 1 << 20;
const MOST_STATES: usize = 20_000;

type Automata = HashMap<String, Option<Rc<dense::DFA<Vec<u32>>>>>;

/// A pattern, and whether it is to take the string.
pub type Demand = (String, bool);

/// What a string may be made of.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Letters {
    Printable,
    Any,
}

impl Letters {
    fn all(self) -> Vec<u8> {
        // A ClassAd string ends at a zero.
        let others = (1..=u8::MAX).filter(|byte| self == Letters::Any && !PRINTABLE.contains(byte));
        PRINTABLE.iter().copied().chain(others).collect()
    }
}

#[derive(Clone)]
enum Searched {
    Found(Vec<u8>),
    NoneExists,
    GaveUp,
}

#[derive(Default)]
pub struct Patterns {
    automata: Automata,
    strings: HashMap<(Vec<Demand>, Letters), Searched>,
    /// Since this was last cleared, some demands got no string although there may be one.
    pub has_given_up: bool,
}

/// One pattern for a whole string, from the arguments of `regexp`.
pub fn whole_pattern(pattern: &str, options: &str) -> String {
    let flags: String =
        options.to_ascii_lowercase().chars().filter(|flag| "ims".contains(*flag)).collect();
    format!(r"(?s:.*)(?{flags}:{pattern})(?s:.*)\z")
}

impl Patterns {
    /// `None` for what only PCRE has, such as a back reference.
    fn automaton(&mut self, pattern: &str) -> Option<Rc<dense::DFA<Vec<u32>>>> {
        let build = || {
            let limits = dense::Config::new()
                .dfa_size_limit(Some(MOST_BYTES))
                .determinize_size_limit(Some(MOST_BYTES));
            let mut builder = dense::Builder::new();
            builder.configure(limits.match_kind(MatchKind::All).start_kind(StartKind::Anchored));
            builder
                .syntax(syntax::Config::new().unicode(false).utf8(false))
                .build(pattern)
                .ok()
                .map(Rc::new)
        };
        self.automata.entry(pattern.into()).or_insert_with(build).clone()
    }

    pub fn understands(&mut self, pattern: &str) -> bool {
        self.automaton(pattern).is_some()
    }

    /// The shortest, but the empty string only if there is no other.
    pub fn string_for(&mut self, demands: &[Demand], letters: Letters) -> Option<Vec<u8>> {
        let key = (demands.to_vec(), letters);
        if !self.strings.contains_key(&key) {
            let searched = self.search(demands, &letters.all()).unwrap_or(Searched::GaveUp);
            self.strings.insert(key.clone(), searched);
        }
        match &self.strings[&key] {
            Searched::Found(string) => return Some(string.clone()),
            Searched::NoneExists => {}
            Searched::GaveUp => self.has_given_up = true,
        }
        None
    }

    /// `None` if a pattern has no automaton.
    fn search(&mut self, demands: &[Demand], letters: &[u8]) -> Option<Searched> {
        let all: Vec<_> =
            demands.iter().map(|(pattern, _)| self.automaton(pattern)).collect::<Option<_>>()?;
        let anchored = start::Config::new().anchored(Anchored::Yes);
        let first: Vec<_> =
            all.iter().map(|own| own.start_state(&anchored).ok()).collect::<Option<_>>()?;
        let meets = |states: &[_]| {
            all.iter().zip(states).zip(demands).all(|((own, state), (_, takes))| {
                own.is_match_state(own.next_eoi_state(*state)) == *takes
            })
        };
        let (mut seen, mut waiting) =
            (HashSet::new(), VecDeque::from([(first.clone(), Vec::new())]));
        while let Some((states, string)) = waiting.pop_front().filter(|_| seen.len() < MOST_STATES)
        {
            for letter in letters {
                let next: Vec<_> = all
                    .iter()
                    .zip(&states)
                    .map(|(own, state)| own.next_state(*state, *letter))
                    .collect();
                if seen.insert(next.clone()) {
                    let longer = [&string[..], &[*letter]].concat();
                    if meets(&next) {
                        return Some(Searched::Found(longer));
                    }
                    waiting.push_back((next, longer));
                }
            }
        }
        Some(match meets(&first) {
            true => Searched::Found(Vec::new()),
            false if seen.len() < MOST_STATES => Searched::NoneExists,
            false => Searched::GaveUp,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_meets_every_demand_or_there_is_none() {
        let find = |demands: &[(&str, &str, bool)]| {
            let all: Vec<_> = demands
                .iter()
                .map(|(pattern, options, takes)| (whole_pattern(pattern, options), *takes))
                .collect();
            Patterns::default()
                .string_for(&all, Letters::Any)
                .map(|bytes| String::from_utf8(bytes).unwrap())
        };
        assert_eq!(find(&[("^gpu[0-9]+", "", true), ("^gpu[0-9]+$", "", false)]).unwrap(), "gpu0a");
        assert_eq!(find(&[("^a$", "i", true), ("^a$", "", false)]).unwrap(), "A");
        assert_eq!(find(&[(".", "s", false)]).unwrap(), "");
        assert_eq!(find(&[("a|ab", "", true), ("a", "", false)]), None);
        assert_eq!(find(&[("a.b", "s", true), ("a.b", "", false)]).unwrap(), "a\nb");
    }

    #[test]
    fn it_says_when_it_has_given_up() {
        let mut patterns = Patterns::default();
        let lengths = [29, 31, 37].map(|length| (format!(r"(?s:.{{{length}}})+\z"), true));
        assert_eq!(patterns.string_for(&lengths[..2], Letters::Printable).unwrap().len(), 29 * 31);
        assert!(!patterns.has_given_up);
        assert_eq!(patterns.string_for(&lengths, Letters::Printable), None);
        assert!(patterns.has_given_up);
    }
}
