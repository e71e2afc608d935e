//! Finding what a name stands for.
//!
//! Two scopes matter at once. Names are sought from the *current* ad, which changes as
//! references are followed. An ad or list also remembers the ad that it was *written* in.

use super::homes::Anchor;
use super::{Element, Eval, Evaluator, Stop, Val};
use crate::limits::MAX_REFERENCES;
use crate::name::{Key, Word};
use crate::release::Behaviour;
use crate::table::Table;
use crate::tree::{Base, Node, NodeId, Tree};

/// An ad, with the ads that enclose it.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub tree: &'a Tree,
    pub table: &'a Table,
    pub parent: Option<&'a Scope<'a>>,
    /// The side of the match in which to seek a bare name that this ad lacks.
    pub fallback: Option<u8>,
    /// The ad that this one is chained to, whose attributes it inherits.
    pub chained: Option<&'a Scope<'a>>,
    /// The ad came from `ad["name"]`. The operator `is` treats such a copy as a different type.
    pub copied: bool,
    pub anchor: Anchor<'a>,
}

/// Where an expression was written.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub tree: &'a Tree,
    pub home: Option<&'a Scope<'a>>,
}

pub(crate) enum Found<'a> {
    /// The ad that has it, the ad in which it was written, and its expression. The two ads differ
    /// for an inherited attribute.
    Attribute(&'a Scope<'a>, &'a Scope<'a>, NodeId),
    /// A scoping word that stands for this ad.
    Ad(&'a Scope<'a>),
    Clock,
    Missing,
}

impl<'a> Scope<'a> {
    pub fn new(tree: &'a Tree, table: &'a Table, parent: Option<&'a Scope<'a>>) -> Self {
        let anchor = Anchor::Itself;
        Scope { tree, table, parent, fallback: None, chained: None, copied: false, anchor }
    }

    /// A copy of the attributes, with nothing around them.
    pub fn alone(&self) -> Self {
        Scope { anchor: Anchor::Repaired, ..Scope::new(self.tree, self.table, None) }
    }

    pub fn site(&'a self) -> Site<'a> {
        Site { tree: self.tree, home: Some(self) }
    }

    #[inline(always)]
    pub fn get(&self, key: Key<'_>) -> Option<NodeId> {
        self.table.get(&self.tree.text, key)
    }

    /// An attribute, its own or an inherited one, with the ad in which it was written.
    #[inline(always)]
    pub fn lookup(&'a self, key: Key<'_>) -> Option<(&'a Scope<'a>, NodeId)> {
        self.get(key).map(|id| (self, id)).or_else(|| self.inherited(key))
    }

    #[inline(always)]
    fn inherited(&self, key: Key<'_>) -> Option<(&'a Scope<'a>, NodeId)> {
        std::iter::successors(self.chained, |ad| ad.chained).find_map(|ad| Some((ad, ad.get(key)?)))
    }

    /// As `get`, for the reference node `id` of `tree`.
    #[inline(always)]
    pub fn get_for(&self, tree: &Tree, id: NodeId, key: Key<'_>) -> Option<NodeId> {
        self.table
            .resolved(id)
            .filter(|_| std::ptr::eq(self.tree, tree))
            .unwrap_or_else(|| self.get(key))
    }

    /// Whether both are the same ad inside the same parents. Comparing pointers would not do, since
    /// each path to an ad allocates a new `Scope`.
    fn is(&'a self, other: &'a Scope<'a>) -> bool {
        let place = |scope: &'a Scope<'a>| scope.outwards().map(|ad| std::ptr::from_ref(ad.table));
        place(self).eq(place(other))
    }

    /// This ad, then each one around it.
    pub fn outwards(&'a self) -> impl Iterator<Item = &'a Scope<'a>> {
        std::iter::successors(Some(self), |scope| scope.parent)
    }

    pub fn outermost(&'a self) -> &'a Scope<'a> {
        self.outwards().last().unwrap_or(self)
    }
}

impl<'a> Evaluator<'a> {
    #[inline(always)]
    pub fn find(&self, start: &'a Scope<'a>, key: Key<'_>, word: Word) -> Found<'a> {
        start.get(key).map_or_else(
            || self.find_outside(start, key, word),
            |id| Found::Attribute(start, start, id),
        )
    }

    #[inline(always)]
    fn find_outside(&self, start: &'a Scope<'a>, key: Key<'_>, word: Word) -> Found<'a> {
        if let Some((owner, id)) = start.inherited(key) {
            return Found::Attribute(start, owner, id);
        }
        match word {
            Word::Own => return Found::Ad(start),
            Word::My if self.settings.compatible() => return Found::Ad(start),
            Word::Root => return self.root.map_or(Found::Missing, Found::Ad),
            Word::Parent => return start.parent.map_or(Found::Missing, Found::Ad),
            Word::CurrentTime if self.settings.compatible() => return Found::Clock,
            _ => {}
        }
        let mut outer = start.outwards().skip(1);
        outer
            .find_map(|scope| {
                scope.lookup(key).map(|(owner, id)| Found::Attribute(scope, owner, id))
            })
            .unwrap_or(Found::Missing)
    }

    /// Where a reference's search starts. `Err` holds the value of a base that is not an ad.
    #[inline(always)]
    pub fn start(
        &mut self,
        site: Site<'a>,
        base: Base,
    ) -> Result<Result<Option<&'a Scope<'a>>, Val<'a>>, Stop> {
        Ok(Ok(match base {
            Base::Current => self.current,
            Base::Root => Some(self.root.ok_or(Stop::Abort)?),
            Base::Of(id) => match self.base(site, id)? {
                Val::Ad(scope) => Some(scope),
                other => return Ok(Err(other)),
            },
        }))
    }

    /// As `find`, but a bare name is also sought in the other ad of a match.
    #[inline(always)]
    pub fn seek(&self, start: &'a Scope<'a>, base: Base, key: Key<'_>, word: Word) -> Found<'a> {
        start.get(key).map_or_else(
            || self.seek_outside(start, base, key, word),
            |id| Found::Attribute(start, start, id),
        )
    }

    #[inline(always)]
    pub fn seek_outside(
        &self,
        start: &'a Scope<'a>,
        base: Base,
        key: Key<'_>,
        word: Word,
    ) -> Found<'a> {
        match self.find_outside(start, key, word) {
            Found::Missing if base == Base::Current => {
                let lent =
                    || self.lent.iter().find(|(context, _)| context.is(start)).map(|loan| loan.1);
                start
                    .fallback
                    .or_else(lent)
                    .map_or(Found::Missing, |side| self.find(self.matched(side), key, word))
            }
            found => found,
        }
    }

    /// Evaluates `expression` in one ad of `evalInEachContext`'s list. Meanwhile a name that the ad
    /// lacks may be sought in a side of the match, by whatever path the ad is reached.
    pub fn in_context(&mut self, context: &'a Scope<'a>, expression: Element<'a>) -> Eval<'a> {
        let before = self.lent.len();
        self.lent.extend(self.fallback_to_lend(context).map(|side| (context, side)));
        let value = self.restart_afresh(context, MAX_REFERENCES, |this| this.element(expression));
        self.lent.truncate(before);
        value
    }

    /// The `fallback` that `context` borrows: that of the first matched ad that is the context's
    /// parent or is nested in that parent. `None` unless the evaluation's root is the match.
    fn fallback_to_lend(&self, context: &'a Scope<'a>) -> Option<u8> {
        let (root, parent) = (self.root?, context.parent?);
        let sides = self.matched.filter(|[left, _]| left.outermost().is(root))?;
        sides.into_iter().find(|side| side.outwards().any(|around| around.is(parent)))?.fallback
    }

    /// The last ad that is searched when a name is not found.
    pub fn dead_end(&self, start: &'a Scope<'a>, word: Word) -> &'a Scope<'a> {
        if word == Word::Parent { start } else { start.outermost() }
    }

    #[inline(always)]
    pub fn follow(&mut self, found: Found<'a>) -> Eval<'a> {
        match found {
            Found::Missing => Ok(Val::Undefined),
            Found::Attribute(scope, owner, id) => {
                if self.fetches_left > 0 && owner.table.fetch(owner.tree, id) {
                    self.fetches_left -= 1;
                }
                self.referring(scope, |this| match this.has(Behaviour::CyclesAreUndefined) {
                    true => this.unless_open(owner.site(), id),
                    false => this.eval(owner.site(), id),
                })
            }
            _ if self.references_left == 0 => Err(Stop::Abort),
            Found::Ad(scope) => Ok(Val::Ad(scope)),
            Found::Clock => Ok(Val::Integer(self.settings.clock())),
        }
    }

    #[inline(never)]
    pub(super) fn reference(&mut self, site: Site<'a>, id: NodeId) -> Eval<'a> {
        let Node::Reference(base, name, word) = *site.tree.node(id) else {
            unreachable!("not a reference")
        };
        let key = site.tree.key(name);
        let before = self.current;
        let value = self.nested(|this| {
            let start = this.start(site, base).map_err(Stop::in_base)?;
            this.unset = false;
            let start = match start {
                Ok(Some(start)) => start,
                Ok(None) => return Ok(Val::Undefined),
                Err(other) => return this.select(other, key, word).map_err(Stop::in_base),
            };
            let found = match start.get_for(site.tree, id, key) {
                Some(value) => Found::Attribute(start, start, value),
                None => this
                    .opposite(start, word)
                    .map_or_else(|| this.seek_outside(start, base, key, word), Found::Ad),
            };
            // As `.name` does, `root` aborts where an evaluation has no root.
            if word == Word::Root && matches!(found, Found::Missing) {
                return Err(Stop::Abort);
            }
            this.follow(found)
        })?;
        // Evaluating the `x` of `x.name` may have changed the current ad.
        self.current = before;
        Ok(value)
    }

    /// A fast path for `TARGET` in a matched ad: the other ad, without the two usual look-ups.
    #[inline(always)]
    fn opposite(&self, start: &'a Scope<'a>, word: Word) -> Option<&'a Scope<'a>> {
        let [left, right] = self.matched.filter(|_| {
            word == Word::Target && self.references_left >= 2 && start.chained.is_none()
        })?;
        let other = if std::ptr::eq(start, left) {
            right
        } else {
            std::ptr::eq(start, right).then_some(left)?
        };
        std::ptr::eq(self.root?, start.outermost()).then_some(other)
    }

    /// Runs `inside` with `scope` as the current ad, counting one more reference.
    #[inline(always)]
    pub fn referring<T>(
        &mut self,
        scope: &'a Scope<'a>,
        inside: impl FnOnce(&mut Self) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        self.using_a_reference(|this| this.within(scope, inside))
    }

    pub fn within<T>(&mut self, scope: &'a Scope<'a>, inside: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.current.replace(scope);
        let result = inside(self);
        self.current = before;
        result
    }
}
