//! Sorts a review's differences into items, one for each cause.
//!
//! Resemblance may put a program under an item only if the item's ruling covers the program's own. So a
//! wrong guess can mix two causes in one item, and cannot change whether the review fails. That allows
//! bolder guesses than a ledger may make.

use anyhow::Result;

use super::inspector::Difference;
use super::steadiness::{self, Steadiness};
use crate::campaign::step::{Event, Reason, without_a_difference};
use crate::checks::{Class, Comparison, Mode, Pair};
use crate::ledger::{Bug, Case};
use crate::model::canon::Tolerance;
use crate::model::{Op, Outcome, Program};
use crate::syntax::{Pattern, are_related};
use crate::triage::{Cause, Recognition, Reduced, Sought, Triage, Whose, by_removal};
use crate::verdict::{self, BASE, Effect, HEAD, Ruling, Standard};

/// What the two sides are called. Their own labels are often the same.
pub const SIDES: [&str; 2] = ["base", "head"];

pub struct Item {
    pub ruling: Ruling,
    /// Of the one finding that is shown, which has been confirmed.
    pub bug: Bug,
    pub right_answer: String,
    /// Of every finding that was put under it.
    pub causes: Vec<Cause>,
}

pub struct Items {
    pub triage: Triage,
    pub all: Vec<Item>,
    /// How many more reductions may be spent on programs that some item could cover.
    spare: usize,
}

const SPARE_AT_FIRST: usize = 24;
const SPARE_FOR_AN_ITEM: usize = 6;
/// Past this many, a report is no longer read.
const MOST_ITEMS: usize = 40;

impl Items {
    pub fn new(pair: Pair, standard: &Standard, tolerance: Tolerance) -> Items {
        let mut triage = Triage::new(pair, tolerance);
        triage.referee.standard = standard.clone();
        Items { triage, all: Vec::new(), spare: SPARE_AT_FIRST }
    }

    pub fn earn_a_reduction(&mut self) {
        self.spare += 1;
    }

    pub fn any_covers(&self, ruling: Ruling) -> bool {
        self.all.iter().any(|item| item.ruling.covers(ruling))
    }

    /// Whether a difference can be left as it is, for lack of time.
    fn may_pass_over(&self, ruling: Ruling) -> bool {
        (self.spare == 0 || self.all.len() >= MOST_ITEMS) && self.any_covers(ruling)
    }

    /// Puts each difference of a program under an item.
    pub fn file(&mut self, program: &Program, difference: &Difference) -> Result<Event> {
        let Difference { found, ruling } = difference;
        if self.may_pass_over(*ruling) {
            return Ok(Event::Differed);
        }
        let mut next = match self.recognise(program, found, *ruling)? {
            Recognition::Known(_) => return Ok(Event::Differed),
            Recognition::Remainder(rest) => Some(rest),
            Recognition::Unknown => Some(program.clone()),
        };
        let (mut first, mut judged) = (None, Vec::new());
        while let Some(program) = next.filter(|program| !judged.contains(program)) {
            let (event, rest) = self.triage_first(&program, found.results.check.into())?;
            judged.push(program);
            first.get_or_insert(event);
            next = rest;
        }
        Ok(match first {
            // It was only slow, and agrees within the full deadline.
            Some(Event::Unrepeated) if found.results.has(&Outcome::Timeout) => Event::Agreed,
            first => first.unwrap_or(Event::Differed),
        })
    }

    fn recognise(
        &mut self,
        program: &Program,
        found: &Comparison,
        ruling: Ruling,
    ) -> Result<Recognition> {
        let eligible = self.all.iter().filter(|item| item.ruling.covers(ruling));
        let causes: Vec<_> = eligible.map(|item| &item.causes[..]).collect();
        let has_its_stack = |cause: &Cause| {
            cause.stack.iter().zip(&found.stack).any(|(known, stack)| stack.shows(known))
        };
        if let Some(at) = causes.iter().position(|causes| causes.iter().any(has_its_stack)) {
            return Ok(Recognition::Known(at));
        }
        let sought = Sought { check: found.results.check, whose: Whose::Ruled(ruling) };
        by_removal(&mut self.triage.tester(sought, Mode::PLAIN), &causes, program, found)
    }

    /// The full deadline and poison may give another ruling than the first answers did.
    fn rule_in_full(
        &mut self,
        program: &Program,
        any: Sought,
    ) -> Result<Result<(Difference, Mode), Event>> {
        let (found, mode) = self.triage.compare_in_full(program, any)?;
        if !found.differs() {
            return Ok(Err(without_a_difference(&found, Event::Unrepeated)));
        }
        let Triage { referee, pair, tolerance, .. } = &mut self.triage;
        let ruling = referee.rule(&mut verdict::Case {
            pair,
            program,
            found: &found,
            mode,
            tolerance: *tolerance,
        })?;
        let difference =
            ruling.map(|ruling| (Difference { found: (*found).clone(), ruling }, mode));
        Ok(difference.ok_or(Event::Skipped(Reason::NoRightAnswer)))
    }

    /// What came of a program's first difference, and the program without it.
    fn triage_first(&mut self, program: &Program, any: Sought) -> Result<(Event, Option<Program>)> {
        let (Difference { found, ruling }, mode) = match self.rule_in_full(program, any)? {
            Ok(ruled) => ruled,
            Err(event) => return Ok((event, None)),
        };
        if self.may_pass_over(ruling) {
            return Ok((Event::Differed, None));
        }
        self.spare = self.spare.saturating_sub(1);
        let sought = Sought { whose: Whose::Ruled(ruling), ..any };
        let Some((located, reduced)) = self.triage.reduce(program, &found, sought, mode)? else {
            return Ok((Event::Skipped(Reason::Chance), None));
        };
        if reduced.is_rounding {
            return Ok((Event::Skipped(Reason::Rounding), located.rest));
        }
        let is_whole = reduced.program == *program;
        let mut event = self.add(reduced, any)?;
        // The reduction may have lost the difference.
        if !self.any_covers(ruling) && !is_whole {
            event = self.add(Reduced::unchanged(program, sought, mode), any)?;
        }
        Ok((event, located.rest))
    }

    fn add(&mut self, mut reduced: Reduced, any: Sought) -> Result<Event> {
        let difference = match self.rule_in_full(&reduced.program, any)? {
            Ok((difference, _)) => difference,
            Err(event) => return Ok(event),
        };
        let Some(mut cause) = self.triage.generalise(&mut reduced)? else {
            return Ok(Event::Unrepeated);
        };
        self.triage.add_lines(&reduced, &mut cause)?;
        let ruling = difference.ruling;
        let is_alike = |item: &Item| {
            (item.ruling.covers(ruling) || ruling.covers(item.ruling))
                && item.causes.iter().any(|known| are_alike(known, &cause))
        };
        let best_rank = self.all.iter().filter(|item| is_alike(item)).map(Item::rank).max();
        let mut item = None;
        if best_rank.is_none_or(|best| best < rank(ruling, &cause)) {
            match self.confirmed(cause.clone(), &difference)? {
                Ok(confirmed) => item = Some(confirmed),
                Err(event) => return Ok(event),
            }
        }
        self.spare += if best_rank.is_none() { SPARE_FOR_AN_ITEM } else { 0 };
        let mut alike: Vec<_> =
            self.all.extract_if(.., |item| is_alike(item)).chain(item).collect();
        alike.sort_by_key(Item::rank);
        let mut lead = alike.pop().expect("it is confirmed unless it is like an item");
        // A mere change may be like a fix and like a regression, which must stay two items.
        for other in alike {
            match lead.ruling.covers(other.ruling) {
                true => lead.causes.extend(other.causes),
                false => self.all.push(other),
            }
        }
        lead.causes.push(cause);
        self.all.push(lead);
        Ok(Event::Differed)
    }

    fn confirmed(
        &mut self,
        cause: Cause,
        Difference { found, ruling }: &Difference,
    ) -> Result<Result<Item, Event>> {
        let (program, triage) = (cause.program.clone(), &mut self.triage);
        let failing = found.symptom.as_ref().and_then(|symptom| symptom.failed_side());
        let is_base_wrong = failing.map_or(ruling.effect == Effect::Fix, |side| side == BASE);
        let steady = if is_base_wrong { HEAD } else { BASE };
        match steadiness::test(&triage.pair, &program, found, steady, triage.tolerance)? {
            Steadiness::Repeated => {}
            Steadiness::Varies => return Ok(Err(Event::Skipped(Reason::NoRightAnswer))),
            Steadiness::TooRare => return Ok(Err(Event::Unrepeated)),
        }
        let finding = triage.finding(cause, &found.results);
        let case = Case::new(&finding, &program, &triage.pair.identities());
        Ok(Ok(Item {
            ruling: *ruling,
            bug: Bug::new(SIDES.map(Into::into), case),
            right_answer: triage.referee.right_answer(&mut triage.pair, &program)?,
            causes: Vec::new(),
        }))
    }
}

/// Of the findings of one item, the greatest is shown.
fn rank(ruling: Ruling, cause: &Cause) -> (Ruling, std::cmp::Reverse<(bool, usize)>) {
    let is_harmless = !cause.symptom.class.is_failure();
    (ruling, std::cmp::Reverse((is_harmless, cause.program.to_bytes().len())))
}

impl Item {
    pub fn case(&self) -> &Case {
        self.bug.first_case()
    }

    fn rank(&self) -> (Ruling, std::cmp::Reverse<(bool, usize)>) {
        rank(self.ruling, self.case().cause.as_ref().expect("a new finding has its cause"))
    }

    pub fn is_hang(&self) -> bool {
        self.causes.iter().any(|cause| cause.symptom.class == Class::Timeout)
    }
}

/// One change touches little code. So what shows in the same construct is taken for one cause, and so
/// is what goes wrong alike in an operation that has code of its own. And a reduced program needs all
/// that it holds, so one that holds another's pattern has that cause too.
fn are_alike(first: &Cause, second: &Cause) -> bool {
    let has_same_construct = match (&first.pattern, &second.pattern) {
        (Pattern::Expression(first), Pattern::Expression(second)) => {
            are_related(&first.construct, &second.construct)
        }
        (first, second) => first == second,
    };
    let takes_in = |wide: &Cause, narrow: &Cause| {
        narrow.meets(&wide.keys()) || wide.may_be_in(&narrow.program)
    };
    let has_same_operation =
        first.op == second.op && first.op != Op::Evaluate && first.symptom.is_like(&second.symptom);
    has_same_construct || has_same_operation || takes_in(first, second) || takes_in(second, first)
}
