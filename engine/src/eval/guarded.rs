//! The guards that the newest releases put on an evaluation: against cycles, against deep
//! expressions, and against too much work.

use std::ptr;

use super::{Eval, Evaluator, Site, Stop, Val};
use crate::limits::MAX_GUARDED_NODES;
use crate::release::Behaviour;
use crate::tree::{NodeId, Tree};

/// What one evaluation has done so far. A restart has its own.
#[derive(Default)]
pub(super) struct Guards {
    /// The attributes that references have led to, and that are still being evaluated.
    open: Vec<(*const Tree, NodeId)>,
    pub nodes: u32,
}

impl<'a> Evaluator<'a> {
    fn count_node(&mut self) -> Result<(), Stop> {
        self.guards.nodes += 1;
        if self.guards.nodes > MAX_GUARDED_NODES { Err(Stop::Abort) } else { Ok(()) }
    }

    /// Evaluates an attribute that a reference has led to.
    #[cold]
    #[inline(never)]
    pub(super) fn unless_open(&mut self, site: Site<'a>, id: NodeId) -> Eval<'a> {
        let attribute = (ptr::from_ref(site.tree), id);
        if self.guards.open.contains(&attribute) {
            return Ok(Val::Undefined);
        }
        self.count_node()?;
        self.guards.open.push(attribute);
        let value = self.eval(site, id);
        self.guards.open.pop();
        value
    }

    /// Evaluates the `x` of `x.name`. The dot counts as an operator, but at the limit it does not abort.
    #[inline(always)]
    pub(super) fn base(&mut self, site: Site<'a>, id: NodeId) -> Eval<'a> {
        if self.has(Behaviour::OperatorsCountAsReferences) && self.references_left == 0 {
            return Ok(Val::Error);
        }
        self.as_operator(|this| this.eval(site, id))
    }

    /// Runs the work of an operator.
    #[inline(always)]
    pub(super) fn as_operator<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        let counts = self.has(Behaviour::OperatorsCountAsReferences);
        if counts {
            self.count_node()?;
            self.references_left = self.references_left.checked_sub(1).ok_or(Stop::Abort)?;
        }
        let result = work(self);
        self.references_left += u32::from(counts);
        result
    }
}
