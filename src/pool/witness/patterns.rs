//! Finds a string that some regular expressions take and others do not, by running their automata side by side.

use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;

use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::util::{start, syntax};
use regex_automata::{Anchored, MatchKind};

/// The plainest come first.
const LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyz0123456789-_.,/ @:ABCDEFGHIJKLMNOPQRSTUVWXYZ=+*?#%&;<>!$'()[]^`{|}~\"\\\t";
const MOST_BYTES: usize = 1 << 20;
const MOST_STATES: usize = 20_000;

type Automata = HashMap<String, Option<Rc<dense::DFA<Vec<u32>>>>>;

/// A pattern, and whether it is to take the string.
pub type Demand = (String, bool);

#[derive(Default)]
pub struct Patterns {
    automata: Automata,
    strings: HashMap<Vec<Demand>, Option<Vec<u8>>>,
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
    pub fn string_for(&mut self, demands: &[Demand]) -> Option<Vec<u8>> {
        if !self.strings.contains_key(demands) {
            let found = self.search(demands);
            self.strings.insert(demands.into(), found);
        }
        self.strings[demands].clone()
    }

    fn search(&mut self, demands: &[Demand]) -> Option<Vec<u8>> {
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
            for letter in LETTERS {
                let next: Vec<_> = all
                    .iter()
                    .zip(&states)
                    .map(|(own, state)| own.next_state(*state, *letter))
                    .collect();
                if seen.insert(next.clone()) {
                    let longer = [&string[..], &[*letter]].concat();
                    if meets(&next) {
                        return Some(longer);
                    }
                    waiting.push_back((next, longer));
                }
            }
        }
        meets(&first).then(Vec::new)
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
            Patterns::default().string_for(&all).map(|bytes| String::from_utf8(bytes).unwrap())
        };
        assert_eq!(find(&[("^gpu[0-9]+", "", true), ("^gpu[0-9]+$", "", false)]).unwrap(), "gpu0a");
        assert_eq!(find(&[("^a$", "i", true), ("^a$", "", false)]).unwrap(), "A");
        assert_eq!(find(&[(".", "", false)]).unwrap(), "");
        assert_eq!(find(&[("a|ab", "", true), ("a", "", false)]), None);
    }
}
