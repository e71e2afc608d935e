//! The evaluator.

mod flatten;
mod guarded;
mod homes;
pub(crate) mod operators;
mod references;
mod scope;
mod select;
mod unset;
mod value;
mod walk;

use std::ptr;

use bumpalo::Bump;
use typed_arena::Arena;

use crate::functions::Call;
use crate::limits::{
    Limit, MAX_COMPUTED_BYTES, MAX_EVALUATION_DEPTH, MAX_REFERENCES, MAX_RESTARTS, descend,
};
use crate::operator::Binary;
use crate::release::{Behaviour, Release};
use crate::settings::Settings;
use crate::table::Table;
use crate::tree::{Node, NodeId, Tree};
use guarded::Guards;
pub(crate) use scope::{Found, Scope, Site};
pub(crate) use value::{Element, List, Val};

/// Why an expression has no value. `isError` catches none of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    /// libclassad aborts the evaluation here, as on a circular reference. A subscript or
    /// `evalInEachContext` turns this into `error`.
    Abort,
    /// An abort in the `x` of `x.name`, while it propagates up through references. The few places
    /// that ignore an abort see `undefined` for this one, and `error` for a plain `Abort`.
    AbortInBase,
    /// A recursion that would overflow libclassad's stack.
    Runaway,
    Limit(Limit),
}

impl Stop {
    pub fn plain(self) -> Stop {
        if self == Stop::AbortInBase { Stop::Abort } else { self }
    }

    pub fn in_base(self) -> Stop {
        if self == Stop::Abort { Stop::AbortInBase } else { self }
    }
}

pub(crate) type Eval<'a> = Result<Val<'a>, Stop>;

/// Copying or scanning this many bytes counts as one step.
const BYTES_PER_STEP: usize = 16;
/// How many long expressions one evaluation may prefetch into the processor's cache. Prefetching
/// costs no steps, so it needs a limit of its own.
const FETCHES: u32 = 32;

pub(crate) struct Evaluator<'a> {
    pub settings: &'a Settings,
    /// That of the settings, which is asked for at nearly every step.
    pub release: Release,
    guards: Guards,
    pub arena: &'a Bump,
    parsed: &'a std::cell::OnceCell<Arena<(Tree, Table)>>,
    pub current: Option<&'a Scope<'a>>,
    pub root: Option<&'a Scope<'a>>,
    pub matched: Option<[&'a Scope<'a>; 2]>,
    /// The ads that `evalInEachContext` is now evaluating in, each with the side of the match in
    /// which its missing names are sought. See `in_context`.
    lent: Vec<(&'a Scope<'a>, u8)>,
    pub references_left: u32,
    /// The instant whose local time was last looked up, which `formatTime`'s `%Z` shows.
    pub last_local: Option<i64>,
    /// Whether `random` has been called.
    pub has_drawn: bool,
    fetches_left: u32,
    restarts: u32,
    /// The latest `undefined` is a result that libclassad never set; see `element_after`.
    pub unset: bool,
    /// A conditional is being retried after an abort. Conditionals inside it are then not retried
    /// in the same way, so that a cycle still ends.
    retrying: bool,
    /// Flattening puts an attribute's residual expression in the place of its name.
    pub inlining: bool,
    depth: u32,
    steps_left: u64,
    computed_bytes: usize,
}

/// The memory that an evaluator's values borrow. It allocates nothing until it is used.
#[derive(Default)]
pub(crate) struct Storage {
    arena: Bump,
    parsed: std::cell::OnceCell<Arena<(Tree, Table)>>,
}

impl Storage {
    pub fn keep<'a>(&'a self, scope: Scope<'a>) -> &'a Scope<'a> {
        self.arena.alloc(scope)
    }
}

impl<'a> Evaluator<'a> {
    pub fn new(settings: &'a Settings, storage: &'a Storage) -> Self {
        Evaluator {
            settings,
            release: settings.release,
            guards: Guards::default(),
            arena: &storage.arena,
            parsed: &storage.parsed,
            current: None,
            root: None,
            matched: None,
            lent: Vec::new(),
            references_left: MAX_REFERENCES,
            last_local: None,
            has_drawn: false,
            fetches_left: FETCHES,
            restarts: 0,
            unset: false,
            retrying: false,
            inlining: false,
            depth: 0,
            steps_left: settings.step_limit,
            computed_bytes: 0,
        }
    }

    #[inline(always)]
    pub fn has(&self, behaviour: Behaviour) -> bool {
        self.release.has(behaviour)
    }

    #[inline(always)]
    pub fn eval(&mut self, site: Site<'a>, id: NodeId) -> Eval<'a> {
        Ok(match *site.tree.node(id) {
            Node::Integer(value) => Val::Integer(value),
            Node::Boolean(value) => Val::Boolean(value),
            Node::String(span) => Val::String(site.tree.bytes(span)),
            // The two commonest nodes have their own functions, to keep their stack frames small.
            Node::Reference(..) => return self.reference(site, id),
            Node::Binary(operator, left, right) => return self.binary(site, operator, left, right),
            _ => return self.other(site, id),
        })
    }

    /// Counts one level of recursion, as a step and against the depth.
    #[inline(always)]
    pub fn nested<T>(
        &mut self,
        level: impl FnOnce(&mut Self) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        self.spend(1)?;
        if self.depth >= MAX_EVALUATION_DEPTH {
            return Err(Stop::Runaway);
        }
        self.depth += 1;
        let result = descend(self.depth, || level(self));
        self.depth -= 1;
        result
    }

    #[inline(never)]
    fn other(&mut self, site: Site<'a>, id: NodeId) -> Eval<'a> {
        let value = self.nested(|this| this.compute(site, id)).map_err(Stop::plain);
        self.unset = self.unset && unset::hands_on(site.tree, site.tree.node(id));
        value
    }

    #[inline(always)]
    fn compute(&mut self, site: Site<'a>, id: NodeId) -> Eval<'a> {
        Ok(match *site.tree.node(id) {
            Node::Undefined => Val::Undefined,
            Node::Error => Val::Error,
            Node::Boolean(value) => Val::Boolean(value),
            Node::Integer(value) => Val::Integer(value),
            Node::Real(value) => Val::Real(value),
            Node::ScaledInteger(number, unit) => Val::Real(number as f64 * unit.factor()),
            Node::ScaledReal(number, unit) => Val::Real(number * unit.factor()),
            Node::RelTime(seconds) => self.time_literal(seconds),
            Node::String(span) => Val::String(site.tree.bytes(span)),
            Node::AbsTime(instant) => Val::AbsTime(instant),
            Node::Reference(..) => unreachable!("`eval` takes references itself"),
            Node::Unary(operator, operand) => {
                operators::unary(operator, self.as_operator(|this| this.eval(site, operand))?)
            }
            Node::Binary(operator, left, right) => self.binary(site, operator, left, right)?,
            Node::Elvis(value, other) => self.as_operator(|this| this.elvis(site, value, other))?,
            Node::Conditional(test, then, other) => {
                self.as_operator(|this| this.conditional(site, test, then, other))?
            }
            Node::Subscript(base, index) => self.as_operator(|this| {
                let (base, index) = (this.eval(site, base)?, this.eval(site, index)?);
                this.subscript(base, index)
            })?,
            Node::Parentheses(inner) => self.as_operator(|this| this.eval(site, inner))?,
            Node::Call { function, name, arguments } => {
                let call = Call { site, name, arguments: site.tree.ids(arguments) };
                function.call(self, &call)?
            }
            Node::List(items) => self.list(List::Written(site, site.tree.ids(items)))?,
            Node::Ad(table) => Val::Ad(self.nested_ad(site, id, table)?),
            Node::Matched(side) => {
                let ad = self.matched(side);
                let in_place = site.home.is_some_and(|home| ptr::eq(home, ad.outermost()));
                if in_place {
                    Val::Ad(ad)
                } else {
                    self.ad(Scope { parent: site.home, ..ad.alone() })?
                }
            }
        })
    }

    #[inline(never)]
    fn binary(
        &mut self,
        site: Site<'a>,
        operator: Binary,
        left: NodeId,
        right: NodeId,
    ) -> Eval<'a> {
        let work = |this: &mut Self| {
            let left = this.eval(site, left)?;
            if operators::is_decided(operator, left) {
                return Ok(Val::Boolean(operator == Binary::Or));
            }
            let is_logical = matches!(operator, Binary::And | Binary::Or);
            if left.is_error() && is_logical && this.has(Behaviour::LazyAfterErrors) {
                return Ok(left);
            }
            let right = this.eval(site, right)?;
            this.unset = false;
            this.operate(operator, left, right)
        };
        self.nested(|this| this.as_operator(work)).map_err(Stop::plain)
    }

    /// What the literal of a relative time evaluates to.
    pub fn time_literal(&self, seconds: f64) -> Val<'a> {
        match self.has(Behaviour::RelativeTimeLiterals) {
            true => Val::RelTime(seconds),
            false => Val::Real(seconds),
        }
    }

    fn elvis(&mut self, site: Site<'a>, left: NodeId, right: NodeId) -> Eval<'a> {
        let value = self.eval(site, left)?;
        match (value, self.has(Behaviour::ElvisIsAConditional)) {
            (Val::Undefined, _) => self.eval(site, right),
            (_, false) => Ok(value),
            // It evaluates a false left side again, which shows if that has changed the current ad.
            _ if value.truth() == Some(false) => self.eval(site, left),
            _ => self.eval(site, right).map(|_| value),
        }
    }

    #[inline]
    pub fn operate(&mut self, operator: Binary, left: Val<'a>, right: Val<'a>) -> Eval<'a> {
        if let Val::String(bytes) = left {
            self.scan(bytes)?;
        }
        Ok(operators::binary(operator, left, right))
    }

    fn conditional(
        &mut self,
        site: Site<'a>,
        test: NodeId,
        then: NodeId,
        other: NodeId,
    ) -> Eval<'a> {
        let test = self.eval(site, test)?;
        if self.has(Behaviour::LazyAfterErrors) {
            match (test, test.truth()) {
                (_, Some(truth)) => return self.eval(site, if truth { then } else { other }),
                (Val::Undefined | Val::Error, _) => return Ok(test),
                _ => {}
            }
        }
        if let Some(truth) = test.truth() {
            let before = self.surroundings();
            match self.eval(site, if truth { then } else { other }) {
                // When the chosen branch aborts, libclassad always retries with both branches,
                // which makes a cycle endless there. We retry only if the result could differ.
                Err(Stop::Abort | Stop::AbortInBase) if self.surroundings() != before => {}
                // The retry evaluates `then` first, which may change `surroundings()`.
                aborted @ Err(Stop::Abort | Stop::AbortInBase) if !truth && !self.retrying => {
                    self.retrying = true;
                    let first = self.eval(site, then);
                    self.retrying = false;
                    first?;
                    return if self.surroundings() == before {
                        aborted
                    } else {
                        self.eval(site, other)
                    };
                }
                chosen => return chosen,
            }
        }
        // Without a usable test both branches are evaluated, and either can abort.
        let (then, other) = (self.eval(site, then)?, self.eval(site, other)?);
        self.unset = false;
        Ok(match test.truth() {
            Some(truth) => {
                if truth {
                    then
                } else {
                    other
                }
            }
            None if test.is_undefined() => Val::Undefined,
            None => Val::Error,
        })
    }

    /// The state that an aborted evaluation can leave changed: the current ad and the references
    /// left. If neither has changed, a retry would abort in the same way.
    pub fn surroundings(&self) -> (Option<*const Scope<'a>>, u32) {
        (self.current.map(ptr::from_ref), self.references_left)
    }

    /// Evaluates a list's element. Names in it are sought from the current ad.
    #[inline]
    pub fn element(&mut self, element: Element<'a>) -> Eval<'a> {
        self.spend(1)?;
        match element {
            // A list's elements can lead back to the list with no reference being followed.
            Element::Written(..) if self.restarts >= MAX_RESTARTS => Err(Stop::Runaway),
            Element::Written(site, id) => {
                self.restarts += 1;
                let value = self.eval(site, id);
                self.restarts -= 1;
                value
            }
            // A time that was put in a list has become a `relTime("…")` literal.
            Element::Known(Val::RelTime(seconds)) => Ok(self.time_literal(seconds)),
            Element::Known(value) => Ok(value),
        }
    }

    /// Runs `inside` as a separate evaluation in `scope`. An abort in it becomes `error`.
    pub fn restart(
        &mut self,
        scope: Option<&'a Scope<'a>>,
        references: u32,
        inside: impl FnOnce(&mut Self) -> Eval<'a>,
    ) -> Eval<'a> {
        if self.restarts >= MAX_RESTARTS {
            return Err(Stop::Runaway);
        }
        let before = (self.current, self.root, self.references_left);
        self.enter(scope, references);
        self.restarts += 1;
        let result = inside(self);
        self.restarts -= 1;
        (self.current, self.root, self.references_left) = before;
        catching_abort(result)
    }

    /// As `restart`, with nothing carried over from the evaluation around it.
    pub fn restart_afresh(
        &mut self,
        scope: &'a Scope<'a>,
        references: u32,
        inside: impl FnOnce(&mut Self) -> Eval<'a>,
    ) -> Eval<'a> {
        let guards = std::mem::take(&mut self.guards);
        let result = self.restart(Some(scope), references, inside);
        self.guards = guards;
        result
    }

    /// Runs `inside`, counting it as one more reference towards `MAX_REFERENCES`.
    #[inline(always)]
    pub fn using_a_reference<T>(
        &mut self,
        inside: impl FnOnce(&mut Self) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        // There is no check for cycles: one aborts when it uses up this budget.
        self.references_left = self.references_left.checked_sub(1).ok_or(Stop::Abort)?;
        let result = inside(self);
        self.references_left += 1;
        result
    }

    pub fn enter(&mut self, scope: Option<&'a Scope<'a>>, references: u32) {
        (self.current, self.root) = (scope, scope.map(Scope::outermost));
        self.references_left = references;
    }

    /// Runs a caller's request in `scope`. `None` is an evaluation that aborted.
    #[inline]
    pub fn request<T>(
        &mut self,
        scope: &'a Scope<'a>,
        inside: impl FnOnce(&mut Self) -> Result<T, Stop>,
    ) -> Result<Option<T>, Limit> {
        self.enter(Some(scope), MAX_REFERENCES);
        (self.last_local, self.guards.nodes) = (None, 0);
        match inside(self) {
            Ok(result) => Ok(Some(result)),
            Err(Stop::Abort | Stop::AbortInBase | Stop::Runaway) => Ok(None),
            Err(Stop::Limit(limit)) => Err(limit),
        }
    }

    /// Evaluates an expression by itself, as if a request in `scope` had met it while following this
    /// many references. `None` if it takes over `steps`, or if the rest of that request could tell the
    /// difference.
    pub fn part_of_request(
        &mut self,
        scope: &'a Scope<'a>,
        (site, id): (Site<'a>, NodeId),
        references: u32,
        steps: u64,
    ) -> Option<Val<'a>> {
        self.enter(Some(scope), MAX_REFERENCES - references);
        self.steps_left = self.steps_left.min(steps);
        let before = self.surroundings();
        let value = self.eval(site, id).ok()?;
        let has_left_traces = self.unset || self.last_local.is_some() || self.has_drawn;
        (self.surroundings() == before && !has_left_traces).then_some(value)
    }

    pub fn matched(&self, side: u8) -> &'a Scope<'a> {
        self.matched.expect("only a match refers to its sides")[usize::from(side)]
    }

    #[inline]
    pub fn spend(&mut self, steps: u64) -> Result<(), Stop> {
        self.steps_left = self.steps_left.checked_sub(steps).ok_or(Stop::Limit(Limit::Steps))?;
        Ok(())
    }

    /// Counts the steps that reading a string takes.
    #[inline]
    pub fn scan(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        self.spend((bytes.len() / BYTES_PER_STEP) as u64)
    }

    /// Checks that this many more bytes would stay within `MAX_COMPUTED_BYTES`.
    #[inline]
    pub fn room_for(&self, bytes: usize) -> Result<(), Stop> {
        let fits = self.computed_bytes + bytes <= MAX_COMPUTED_BYTES;
        if fits { Ok(()) } else { Err(Stop::Limit(Limit::Size)) }
    }

    #[inline]
    fn claim(&mut self, bytes: usize) -> Result<(), Stop> {
        self.room_for(bytes)?;
        self.computed_bytes += bytes;
        self.spend((bytes / BYTES_PER_STEP) as u64)
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> Result<&'a mut [u8], Stop> {
        self.claim(bytes.len())?;
        Ok(self.arena.alloc_slice_copy(bytes))
    }

    pub fn string(&mut self, bytes: &[u8]) -> Eval<'a> {
        Ok(Val::String(self.bytes(bytes)?))
    }

    pub fn values(&mut self, values: &[Val<'a>]) -> Result<&'a [Val<'a>], Stop> {
        self.claim(size_of_val(values))?;
        Ok(self.arena.alloc_slice_copy(values))
    }

    pub fn list(&mut self, list: List<'a>) -> Eval<'a> {
        self.claim(size_of_val(&list))?;
        Ok(Val::List(self.arena.alloc(list)))
    }

    pub fn computed_list(&mut self, values: &[Val<'a>]) -> Eval<'a> {
        let values = self.values(values)?;
        self.list(List::Computed(values))
    }

    pub fn scope(&mut self, scope: Scope<'a>) -> Result<&'a Scope<'a>, Stop> {
        self.claim(size_of_val(&scope))?;
        Ok(self.arena.alloc(scope))
    }

    pub fn ad(&mut self, scope: Scope<'a>) -> Eval<'a> {
        self.scope(scope).map(Val::Ad)
    }

    /// Keeps a tree that a function built for as long as values may point into it.
    pub fn keep(&mut self, tree: Tree, table: Table) -> Result<&'a (Tree, Table), Stop> {
        let nodes = tree.nodes.capacity() * size_of::<Node>();
        self.claim(size_of::<(Tree, Table)>() + tree.text.capacity() + nodes)?;
        Ok(self.parsed.get_or_init(Arena::new).alloc((tree, table)))
    }
}

/// For the places where libclassad treats an abort as an ordinary `error`.
pub(crate) fn catching_abort(result: Eval<'_>) -> Eval<'_> {
    if matches!(result, Err(Stop::Abort | Stop::AbortInBase)) { Ok(Val::Error) } else { result }
}

/// For the places where libclassad uses a result without checking whether its evaluation aborted.
pub(crate) fn ignoring_abort(result: Eval<'_>) -> Eval<'_> {
    if matches!(result, Err(Stop::AbortInBase)) {
        Ok(Val::Undefined)
    } else {
        catching_abort(result)
    }
}
