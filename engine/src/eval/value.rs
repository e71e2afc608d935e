//! Values during an evaluation. They borrow from the trees and from one arena, so copying
//! one is free and none needs dropping.

use super::scope::{Scope, Site};
use crate::time::Instant;
use crate::tree::NodeId;

#[derive(Clone, Copy)]
pub(crate) enum Val<'a> {
    Undefined,
    Error,
    Boolean(bool),
    Integer(i64),
    Real(f64),
    RelTime(f64),
    AbsTime(Instant),
    String(&'a [u8]),
    List(&'a List<'a>),
    Ad(&'a Scope<'a>),
}

#[derive(Clone, Copy)]
pub(crate) enum List<'a> {
    /// Its elements stay unevaluated until they are used.
    Written(Site<'a>, &'a [NodeId]),
    /// From `ad["name"]`. The operator `is` treats `Copied` and `Computed` lists as one type, and
    /// `Written` and `Gathered` lists as another.
    Copied(Site<'a>, &'a [NodeId]),
    /// From a function such as `split`.
    Computed(&'a [Val<'a>]),
    /// From `list.name`, or a computed list that was put inside another.
    Gathered(&'a [Val<'a>]),
}

#[derive(Clone, Copy)]
pub(crate) enum Element<'a> {
    Written(Site<'a>, NodeId),
    Known(Val<'a>),
}

impl<'a> List<'a> {
    pub fn len(&self) -> usize {
        match self {
            List::Written(_, ids) | List::Copied(_, ids) => ids.len(),
            List::Computed(values) | List::Gathered(values) => values.len(),
        }
    }

    pub fn get(&self, index: usize) -> Option<Element<'a>> {
        match *self {
            List::Written(site, ids) | List::Copied(site, ids) => {
                ids.get(index).map(|&id| Element::Written(site, id))
            }
            List::Computed(values) | List::Gathered(values) => {
                values.get(index).map(|&value| Element::Known(value))
            }
        }
    }

    pub fn is_shared(&self) -> bool {
        matches!(self, List::Copied(..) | List::Computed(_))
    }

    pub fn elements(&'a self) -> impl Iterator<Item = Element<'a>> + 'a {
        (0..).map_while(|index| self.get(index))
    }
}

impl Val<'_> {
    /// A boolean, or a number taken as one.
    #[inline]
    pub fn truth(&self) -> Option<bool> {
        match *self {
            Val::Boolean(value) => Some(value),
            Val::Integer(value) => Some(value != 0),
            Val::Real(value) => Some(value != 0.0),
            _ => None,
        }
    }

    pub fn is_undefined(&self) -> bool {
        matches!(self, Val::Undefined)
    }

    pub fn is_error(&self) -> bool {
        matches!(self, Val::Error)
    }

    /// Whether nothing could tell the two apart. False for lists and ads.
    #[inline]
    pub fn is_same_scalar(self, other: Val<'_>) -> bool {
        match (self, other) {
            (Val::Undefined, Val::Undefined) | (Val::Error, Val::Error) => true,
            (Val::Boolean(a), Val::Boolean(b)) => a == b,
            (Val::Integer(a), Val::Integer(b)) => a == b,
            (Val::Real(a), Val::Real(b)) | (Val::RelTime(a), Val::RelTime(b)) => {
                a.to_bits() == b.to_bits()
            }
            (Val::AbsTime(a), Val::AbsTime(b)) => a == b,
            (Val::String(a), Val::String(b)) => a == b,
            _ => false,
        }
    }

    pub fn is_compound(&self) -> bool {
        matches!(self, Val::List(_) | Val::Ad(_))
    }
}
