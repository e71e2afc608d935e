//! Runs a plan on one slot.

use smallvec::SmallVec;

use super::column::Cell;
use super::plan::{Call, Plan, Planner};
use crate::eval::{Site, Val, operators};
use crate::matching::Match;
use crate::operator::Binary;

/// Results kept for one call. Arguments that vary more than this seldom come again.
const MOST_RESULTS: usize = 32;
/// A computed string is copied for each slot, and kept until all are matched.
const LONGEST_STRING: usize = 256;
/// A plan also tries calls that a match would skip, so it gives up on a slow one.
const MOST_STEPS: u64 = 2000;

/// Why a plan has no value.
pub(super) enum Unknown {
    /// The call around it can still be evaluated, with all its arguments.
    Argument,
    /// Only the evaluation of the whole match can tell.
    Match,
}

type Run<'a> = Result<Val<'a>, Unknown>;

impl<'a> Planner<'a> {
    /// Whether both plans are true for a slot. `None` if they cannot tell.
    pub fn verdict(&self, [first, second]: &[Plan<'a>; 2], row: usize) -> Option<bool> {
        let holds = |plan| self.run(plan, row).ok().map(|value| value.truth() == Some(true));
        Some(holds(first)? && holds(second)?)
    }

    #[inline(always)]
    fn run(&self, plan: &Plan<'a>, row: usize) -> Run<'a> {
        if let Plan::Known(value) = plan { Ok(*value) } else { self.compute(plan, row) }
    }

    fn compute(&self, plan: &Plan<'a>, row: usize) -> Run<'a> {
        Ok(match plan {
            Plan::Known(value) => *value,
            Plan::Opaque => return Err(Unknown::Argument),
            Plan::Attribute(attribute) => match attribute.column.cells[row] {
                Cell::Literal(value) => value,
                Cell::Other(position) => {
                    let found = attribute.column.others[position as usize];
                    let follow = || self.follow(attribute.reference, found, row);
                    self.run(attribute.plans[position as usize].get_or_init(follow), row)?
                }
            },
            Plan::Unary(operator, operand) => operators::unary(*operator, self.run(operand, row)?),
            Plan::Binary(operator, operands) => match self.run(&operands[0], row)? {
                left if operators::is_decided(*operator, left) => {
                    Val::Boolean(*operator == Binary::Or)
                }
                left => operators::binary(*operator, left, self.run(&operands[1], row)?),
            },
            Plan::Elvis(operands) => match self.run(&operands[0], row)? {
                Val::Undefined => self.run(&operands[1], row)?,
                value => value,
            },
            Plan::Conditional(parts) | Plan::IfThenElse(parts) => {
                let [test, then, other] = &**parts;
                let test = self.run(test, row)?;
                if let Some(truth) = test.truth() {
                    return self.run(if truth { then } else { other }, row);
                }
                // Without a usable test both branches are evaluated, and either can abort.
                if let Plan::Conditional(_) = plan {
                    self.run(then, row).and(self.run(other, row))?;
                }
                if test.is_undefined() { Val::Undefined } else { Val::Error }
            }
            Plan::Call(call) => self.recall_or_evaluate(call, row)?,
        })
    }

    fn recall_or_evaluate(&self, call: &Call<'a>, row: usize) -> Run<'a> {
        let Some(arguments) = &call.arguments else { return self.evaluate(call, row) };
        let mut values = SmallVec::<[Val<'a>; 4]>::new();
        for argument in arguments {
            match self.run(argument, row) {
                Err(Unknown::Argument) => return self.evaluate(call, row),
                value => values.push(value?),
            }
        }
        let are_same = |(earlier, _): &&(Vec<Val<'a>>, _)| {
            earlier.iter().zip(&values).all(|(earlier, value)| earlier.is_same_scalar(*value))
        };
        if let Some((_, result)) = call.results.borrow().iter().find(are_same) {
            return Ok(*result);
        }
        let (result, mut results) = (self.evaluate(call, row)?, call.results.borrow_mut());
        if results.len() < MOST_RESULTS {
            results.push((values.into_vec(), result));
        }
        Ok(result)
    }

    /// Gives a call to the evaluator, in the match of the job and one slot.
    pub fn evaluate(&self, call: &Call<'a>, row: usize) -> Run<'a> {
        if call.has_failed.get() {
            return Err(Unknown::Match);
        }
        let pair = Match::new(self.job, self.slots[row], self.settings);
        pair.within_for(call.place.side, call.written.tree, |evaluator, scope, tree| {
            let part = (Site { tree, home: Some(scope) }, call.written.id);
            let value = evaluator.part_of_request(scope, part, call.place.references, MOST_STEPS);
            call.has_failed.set(value.is_none());
            Ok(match value.ok_or(Unknown::Match)? {
                Val::Undefined => Val::Undefined,
                Val::Error => Val::Error,
                Val::Boolean(truth) => Val::Boolean(truth),
                Val::Integer(integer) => Val::Integer(integer),
                Val::Real(real) => Val::Real(real),
                Val::RelTime(seconds) => Val::RelTime(seconds),
                Val::AbsTime(instant) => Val::AbsTime(instant),
                Val::String(bytes) if bytes.len() <= LONGEST_STRING => {
                    Val::String(self.arena.alloc_slice_copy(bytes))
                }
                Val::String(_) | Val::List(_) | Val::Ad(_) => return Err(Unknown::Argument),
            })
        })
    }
}
