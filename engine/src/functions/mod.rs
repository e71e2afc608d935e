//! The built-in functions. A call is resolved against the table while it is parsed.

mod arguments;
mod contexts;
mod convert;
mod lists;
mod numbers;
mod older_patterns;
mod pattern;
mod regex;
mod string_lists;
mod strings;
mod table;
mod times;
mod users;

use std::sync::LazyLock;

use crate::eval::{Eval, Evaluator, Site, Stop, Val};
use crate::name;
use crate::tree::{NodeId, Span};
use table::FUNCTIONS;

/// A position in the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FunctionId(u8);

impl FunctionId {
    pub const ABS_TIME: FunctionId = FunctionId(0);
    pub const REL_TIME: FunctionId = FunctionId(1);
    pub const UNKNOWN: FunctionId = FunctionId(u8::MAX);

    pub fn named(name: &[u8]) -> FunctionId {
        const SLOTS: usize = 512;
        static INDEX: LazyLock<[FunctionId; SLOTS]> = LazyLock::new(|| {
            let mut index = [FunctionId::UNKNOWN; SLOTS];
            for (position, (name, ..)) in FUNCTIONS.iter().enumerate() {
                let mut slot = name::hash(name.as_bytes()) as usize % SLOTS;
                while index[slot] != FunctionId::UNKNOWN {
                    slot = (slot + 1) % SLOTS;
                }
                index[slot] = FunctionId(position as u8);
            }
            index
        });
        let mut slot = name::hash(name) as usize % SLOTS;
        while let Some((listed, ..)) = FUNCTIONS.get(usize::from(INDEX[slot].0))
            && !name::same(listed.as_bytes(), name)
        {
            slot = (slot + 1) % SLOTS;
        }
        INDEX[slot]
    }

    /// As the table spells it. Empty for an unknown function.
    pub fn name(self) -> &'static str {
        FUNCTIONS.get(usize::from(self.0)).map_or("", |(name, ..)| name)
    }

    /// Whether equal values of its arguments always give the same result. The others read an argument
    /// as it is written, or the ad around the call.
    pub fn needs_only_values(self) -> bool {
        !matches!(
            self.name(),
            "eval" | "unparse" | "unresolved" | "evalInEachContext" | "countMatches" | "random"
        )
    }

    /// Whether a call uses up one of the references that may be followed at once.
    pub fn counts_as_reference(self) -> bool {
        matches!(self.name(), "strcat" | "join")
    }

    /// An unknown function or a wrong number of arguments is `error`.
    #[inline]
    pub fn call<'a>(self, evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
        match FUNCTIONS.get(usize::from(self.0)) {
            Some((_, arity, function)) if arity.contains(&call.len()) => function(evaluator, call),
            _ => Ok(Val::Error),
        }
    }
}

/// The names of the built-in functions.
pub fn function_names() -> impl Iterator<Item = &'static str> {
    FUNCTIONS.iter().map(|(name, ..)| *name)
}

/// A call whose arguments are not yet evaluated. The order of evaluation matters, since an argument
/// may abort.
pub(crate) struct Call<'a> {
    pub site: Site<'a>,
    pub name: Span,
    pub arguments: &'a [NodeId],
}

impl<'a> Call<'a> {
    fn len(&self) -> usize {
        self.arguments.len()
    }

    fn argument(&self, evaluator: &mut Evaluator<'a>, index: usize) -> Eval<'a> {
        let value = evaluator.eval(self.site, self.arguments[index])?;
        if let Val::String(bytes) = value {
            evaluator.scan(bytes)?;
        }
        Ok(value)
    }

    /// Evaluates the arguments from left to right. A missing one keeps its default.
    fn all<const N: usize>(
        &self,
        evaluator: &mut Evaluator<'a>,
        mut defaults: [Val<'a>; N],
    ) -> Result<[Val<'a>; N], Stop> {
        for (index, value) in defaults.iter_mut().enumerate().take(self.len()) {
            *value = self.argument(evaluator, index)?;
        }
        Ok(defaults)
    }

    fn values<const N: usize>(&self, evaluator: &mut Evaluator<'a>) -> Result<[Val<'a>; N], Stop> {
        self.all(evaluator, [Val::Undefined; N])
    }
}

/// The result when some argument is `undefined` or `error`. If both occur, `error` wins.
fn error_first<'a>(values: &[Val<'a>]) -> Val<'a> {
    let undefined = values.iter().any(Val::is_undefined) && !values.iter().any(Val::is_error);
    if undefined { Val::Undefined } else { Val::Error }
}

/// The result when some argument is unusable: `undefined` if any is that, and otherwise `error`.
fn undefined_first<'a>(values: &[Val<'a>]) -> Val<'a> {
    if values.iter().any(Val::is_undefined) { Val::Undefined } else { Val::Error }
}
