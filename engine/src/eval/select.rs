//! Subscripts, and selection from anything that is not an ad.

use smallvec::SmallVec;

use super::homes::Anchor;
use super::{Element, Eval, Evaluator, List, Scope, Site, Stop, Val};
use crate::limits::MAX_REFERENCES;
use crate::name::{Key, Word};
use crate::release::Behaviour;
use crate::tree::Tree;

impl<'a> Evaluator<'a> {
    pub fn select(&mut self, base: Val<'a>, key: Key<'a>, word: Word) -> Eval<'a> {
        match base {
            Val::Undefined => Ok(Val::Undefined),
            Val::Ad(scope) => self.follow(self.find(scope, key, word)),
            Val::List(list) => self.nested(|this| this.select_from_each(list, key, word)),
            _ => Ok(Val::Error),
        }
    }

    fn select_from_each(&mut self, list: &'a List<'a>, key: Key<'a>, word: Word) -> Eval<'a> {
        let mut values = SmallVec::<[Val<'a>; 8]>::new();
        for element in self.with_copied_elements(list)?.elements() {
            // Each element is evaluated separately, with the root recomputed from the current ad.
            let before = (self.current, self.root, self.references_left);
            self.enter(self.current, self.references_left);
            let selected = self.element(element).and_then(|base| self.select(base, key, word));
            (self.current, self.root, self.references_left) = before;
            // The result holds copies, which no longer know where they were written.
            values.push(match selected? {
                // A nested selection has made its copies already.
                gathered @ Val::List(List::Gathered(_)) => gathered,
                value => self.without_scope(value)?,
            });
        }
        if self.references_left == 0 {
            return Err(Stop::Abort);
        }
        let values = self.values(&values)?;
        self.list(List::Gathered(values))
    }

    /// A copy of a value as a list's element, with no ad around it or around its own elements.
    fn without_scope(&mut self, value: Val<'a>) -> Eval<'a> {
        match value {
            Val::Ad(scope) => {
                let copy = self.copy_alone(scope)?;
                self.ad(copy)
            }
            Val::List(&(List::Written(site, ids) | List::Copied(site, ids))) => {
                let (site, ids) = self.reordered(site, ids)?;
                self.list(List::Written(Site { home: None, ..site }, ids))
            }
            Val::List(List::Computed(values) | List::Gathered(values)) => {
                let copy = |&value| self.nested(|this| this.without_scope(value));
                let copies: SmallVec<[_; 8]> = values.iter().map(copy).collect::<Result<_, _>>()?;
                let copies = self.values(&copies)?;
                self.list(List::Gathered(copies))
            }
            scalar => self.as_element(scalar),
        }
    }

    /// A copy of an ad, with nothing around it. Its attributes are shared unless a copy would reorder them.
    pub(super) fn copy_alone(&mut self, ad: &Scope<'a>) -> Result<Scope<'a>, Stop> {
        if !self.has(Behaviour::HashedAttributes) {
            return Ok(ad.alone());
        }
        let mut tree = Tree::default();
        let table = tree.import_copy_of_table(ad.tree, ad.table);
        let (tree, table) = self.keep(tree, table)?;
        Ok(Scope::new(tree, table, None).alone())
    }

    /// What a value becomes when it is put in a list.
    pub fn as_element(&mut self, value: Val<'a>) -> Eval<'a> {
        match value {
            Val::RelTime(seconds) => {
                Ok(Val::RelTime(crate::time::as_literal(seconds, self.release)))
            }
            Val::List(List::Computed(values)) => self.list(List::Gathered(values)),
            Val::List(&List::Copied(site, ids)) => self.list(List::Written(site, ids)),
            Val::List(list) => self.with_copied_elements(list).map(Val::List),
            Val::Ad(ad) if self.has(Behaviour::HashedAttributes) => {
                let copy = self.copy_alone(ad)?;
                self.ad(Scope { parent: ad.parent.filter(|_| !ad.copied), ..copy })
            }
            Val::Ad(ad) if ad.copied => self.ad(ad.alone()),
            Val::Ad(ad) if !ad.tree.homes.is_empty() => {
                self.ad(Scope { anchor: Anchor::Repaired, ..*ad })
            }
            value => Ok(value),
        }
    }

    pub(super) fn subscript(&mut self, base: Val<'a>, index: Val<'a>) -> Eval<'a> {
        self.unset = false;
        match (base, index) {
            (Val::Error, _) | (_, Val::Error) => Ok(Val::Error),
            (Val::Undefined, _) | (_, Val::Undefined) => Ok(Val::Undefined),
            (Val::Ad(scope), Val::String(name)) => {
                self.scan(name)?;
                let Some((owner, id)) = scope.lookup(Key::new(name)) else {
                    return Ok(Val::Undefined);
                };
                let value =
                    self.restart_afresh(scope, MAX_REFERENCES, |this| this.eval(owner.site(), id))?;
                // A list or an ad comes out as a copy, which no longer knows where it was written.
                match value {
                    Val::Ad(ad) => {
                        let copy = if ad.copied { ad.alone() } else { self.copy_alone(ad)? };
                        self.ad(Scope { copied: true, ..copy })
                    }
                    Val::List(&List::Written(site, ids)) => {
                        // Except that a list which is the whole text of an `eval` keeps its home
                        // ad.
                        let home = site.home.filter(|_| site.tree.is_whole_code(ids));
                        let (site, ids) = self.reordered(site, ids)?;
                        self.list(List::Copied(Site { home, ..site }, ids))
                    }
                    Val::List(List::Gathered(values)) => self.list(List::Computed(values)),
                    value => Ok(value),
                }
            }
            // Only the low 32 bits of an index count.
            (Val::List(list), Val::Integer(index)) => match list.get(index as u32 as usize) {
                // At the limit of references, this gives `error` instead of aborting.
                Some(_) if self.references_left == 0 => Ok(Val::Error),
                // Unlike functions, a subscript evaluates an element where it was written.
                Some(Element::Written(site, id)) => {
                    let (root, mut left) = (self.root, self.references_left - 1);
                    let home = self.home_of(site, id)?;
                    let value = self.restart(home, left, |this| {
                        this.root = root;
                        let value = this.eval(site, id);
                        this.unset |= matches!(value, Err(Stop::AbortInBase));
                        left = this.references_left;
                        super::ignoring_abort(value)
                    });
                    // An aborted `strcat` or `join` leaks a reference, which stays used up.
                    self.references_left = left + 1;
                    value
                }
                Some(known) => self.element(known),
                None => Ok(Val::Error),
            },
            _ => Ok(Val::Error),
        }
    }
}
