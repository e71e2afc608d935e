//! Guides the search for a witness. In a long policy, a difference shows only if no other clause
//! decides the result, and random values seldom get past a dozen of them.

use classad::{Ad, Expr, Form, Match, Settings, Side};

use super::words::words;

/// More than this would cost more than asking the releases does.
const MOST_CLAUSES: usize = 64;

/// The operands of `&&` and `||`, each with the value at which it leaves the result to the others.
pub struct Clauses {
    all: Vec<(Expr, bool)>,
    settings: Settings,
}

impl Clauses {
    pub fn of(text: &str, settings: Settings) -> Clauses {
        let (words, mut all) = (words(text), Vec::new());
        let ends_clause = |at: usize| matches!(words[at].text, "&&" | "||" | "?" | ":" | ",");
        // From an operator outwards, the words of its operand.
        let operand = |positions: &mut dyn Iterator<Item = usize>, direction: i32| {
            let mut depth = 0;
            let is_inside = |&at: &usize| {
                depth += direction * words[at].nesting();
                depth > 0 || depth == 0 && !ends_clause(at)
            };
            let ranges: Vec<_> =
                positions.take_while(is_inside).map(|at| &words[at].range).collect();
            Some(
                ranges.iter().map(|range| range.start).min()?
                    ..ranges.iter().map(|range| range.end).max()?,
            )
        };
        let mut seen = Vec::new();
        for at in
            (0..words.len()).filter(|&at| matches!(words[at].text, "&&" | "||")).take(MOST_CLAUSES)
        {
            for range in [operand(&mut (0..at).rev(), -1), operand(&mut (at + 1..words.len()), 1)]
                .into_iter()
                .flatten()
            {
                if !seen.contains(&range) {
                    let clause = Expr::parse(&text[range.clone()], &settings);
                    all.extend(clause.map(|clause| (clause, words[at].text == "&&")));
                    seen.push(range);
                }
            }
        }
        Clauses { all, settings }
    }

    /// How many clauses leave the result open in a match of these two ads, by our own engine.
    pub fn score(&self, ads: &[String; 2]) -> usize {
        let parse = |text: &String| Ad::parse(text, Form::Long, &self.settings).unwrap_or_default();
        let [mut own, other] = ads.each_ref().map(parse);
        let name = |index: usize| format!("Clause_{index}");
        for (index, (clause, _)) in self.all.iter().enumerate() {
            own.insert(name(index), clause);
        }
        let pair = Match::new(&own, &other, &self.settings);
        let is_open = |(index, (_, wanted)): &(usize, &(Expr, bool))| {
            pair.evaluate(Side::Left, name(*index))
                .is_ok_and(|value| value.as_bool() == Some(*wanted))
        };
        self.all.iter().enumerate().filter(is_open).count()
    }
}
