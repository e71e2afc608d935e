//! Evaluates a value to its last element and reports it piece by piece.

use smallvec::SmallVec;

use super::{Element, Evaluator, List, Scope, Site, Val};
use crate::limits::{Limit, MAX_VALUE_NESTING, MAX_VALUE_NODES};
use crate::tree::NodeId;
use crate::value::Event;

/// The strings in one result. Many references to one long string would otherwise multiply it.
const MAX_STRING_BYTES: usize = 128 << 20;

struct Walk<'w, 'a, F> {
    evaluator: &'w mut Evaluator<'a>,
    report: F,
    nodes_left: u32,
    bytes_left: usize,
}

impl<'a> Evaluator<'a> {
    fn walk<F>(&mut self, report: F) -> Walk<'_, 'a, F> {
        Walk { evaluator: self, report, nodes_left: MAX_VALUE_NODES, bytes_left: MAX_STRING_BYTES }
    }

    pub fn walk_ad(
        &mut self,
        scope: &'a Scope<'a>,
        report: impl FnMut(Event<'_>),
    ) -> Result<(), Limit> {
        self.walk(report).attributes(scope, 1)
    }

    pub fn walk_expression(
        &mut self,
        scope: &'a Scope<'a>,
        (site, id): (Site<'a>, NodeId),
        report: impl FnMut(Event<'_>),
    ) -> Result<(), Limit> {
        self.walk(report).element(scope, Element::Written(site, id), 1)
    }

    /// Reports `scope["name"]`, in which a list or an ad is a copy.
    pub fn walk_copy(
        &mut self,
        scope: &'a Scope<'a>,
        name: &'a [u8],
        report: impl FnMut(Event<'_>),
    ) -> Result<(), Limit> {
        let value =
            self.request(scope, |this| this.subscript(Val::Ad(scope), Val::String(name)))?;
        let mut walk = self.walk(report);
        walk.nodes_left -= 1;
        walk.value(scope, value.unwrap_or(Val::Error), 1)
    }
}

impl<'a, F: FnMut(Event<'_>)> Walk<'_, 'a, F> {
    fn attributes(&mut self, scope: &'a Scope<'a>, depth: u32) -> Result<(), Limit> {
        // The first eight bytes, as a number, settle most comparisons.
        let mut sorted: SmallVec<[(u64, &[u8], NodeId); 8]> = (scope.table.attributes.iter())
            .map(|attribute| {
                let name = scope.tree.bytes(attribute.name.span);
                let bytes = name.iter().chain(&[0; 8]).take(8);
                (bytes.fold(0, |word, &byte| word << 8 | u64::from(byte)), name, attribute.value)
            })
            .collect();
        sorted.sort_unstable();
        (self.report)(Event::Ad(sorted.len()));
        for (_, name, id) in sorted {
            self.bytes_left = self.bytes_left.checked_sub(name.len()).ok_or(Limit::Size)?;
            (self.report)(Event::Name(name));
            self.element(scope, Element::Written(scope.site(), id), depth)?;
        }
        Ok(())
    }

    /// `depth` counts the ads and lists around the element.
    fn element(
        &mut self,
        scope: &'a Scope<'a>,
        element: Element<'a>,
        depth: u32,
    ) -> Result<(), Limit> {
        self.nodes_left = self.nodes_left.checked_sub(1).ok_or(Limit::Size)?;
        let value = if depth > MAX_VALUE_NESTING {
            None
        } else {
            self.evaluator.request(scope, |evaluator| evaluator.element(element))?
        };
        self.value(scope, value.unwrap_or(Val::Error), depth)
    }

    #[inline(always)]
    fn value(&mut self, scope: &'a Scope<'a>, value: Val<'a>, depth: u32) -> Result<(), Limit> {
        (self.report)(match value {
            Val::Undefined => Event::Undefined,
            Val::Error => Event::Error,
            Val::Boolean(value) => Event::Boolean(value),
            Val::Integer(value) => Event::Integer(value),
            Val::Real(value) => Event::Real(value),
            Val::RelTime(seconds) => Event::RelTime(seconds),
            Val::AbsTime(at) => Event::AbsTime { seconds: at.seconds, offset: at.offset },
            Val::String(bytes) => {
                self.bytes_left = self.bytes_left.checked_sub(bytes.len()).ok_or(Limit::Size)?;
                Event::String(bytes)
            }
            Val::List(list) => return self.elements(scope, list, depth + 1),
            Val::Ad(ad) => {
                let copy = self.evaluator.copy_alone(ad).or(Err(Limit::Size))?;
                return self.attributes(self.evaluator.arena.alloc(copy), depth + 1);
            }
        });
        Ok(())
    }

    fn elements(
        &mut self,
        found_in: &'a Scope<'a>,
        list: &'a List<'a>,
        depth: u32,
    ) -> Result<(), Limit> {
        let scope = match list {
            // A list in a flattened ad has no home.
            List::Written(site, [first, ..]) if site.has_displaced(*first) => found_in,
            List::Written(site, _) | List::Copied(site, _) => site.home.unwrap_or(found_in),
            _ => found_in,
        };
        (self.report)(Event::List(list.len()));
        list.elements().try_for_each(|element| self.element(scope, element, depth))
    }
}
