//! The names that an expression depends on.

use std::collections::BTreeMap;

use super::{Element, Evaluator, Found, Scope, Site, Stop, Val};
use crate::name::Word;
use crate::print::{Printer, Style};
use crate::tree::{Base, Name, Node, NodeId};

/// A set that ignores case and keeps the first spelling.
#[derive(Default)]
pub(crate) struct Names(BTreeMap<Vec<u8>, Vec<u8>>);

impl Names {
    fn insert(&mut self, name: &[u8]) {
        self.0.entry(name.to_ascii_lowercase()).or_insert_with(|| name.into());
    }

    pub fn into_sorted(self) -> Vec<Vec<u8>> {
        self.0.into_values().collect()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Wanted {
    External,
    ExternalInFull,
    Internal,
    /// Inside the `x` of `x.name`, where an ad's other attributes do not count.
    InternalOfBase,
}

impl Wanted {
    fn is_internal(self) -> bool {
        matches!(self, Wanted::Internal | Wanted::InternalOfBase)
    }
}

struct Search<'s> {
    wanted: Wanted,
    names: &'s mut Names,
}

impl<'a> Evaluator<'a> {
    pub fn external_references(&mut self, of: Element<'a>, in_full: bool) -> Result<Names, Stop> {
        self.references(of, if in_full { Wanted::ExternalInFull } else { Wanted::External })
    }

    pub fn internal_references(&mut self, of: Element<'a>) -> Result<Names, Stop> {
        self.references(of, Wanted::Internal)
    }

    fn references(&mut self, of: Element<'a>, wanted: Wanted) -> Result<Names, Stop> {
        let mut names = Names::default();
        self.search_element(of, &mut Search { wanted, names: &mut names })?;
        Ok(names)
    }

    fn search_element(
        &mut self,
        element: Element<'a>,
        search: &mut Search<'_>,
    ) -> Result<(), Stop> {
        match element {
            Element::Written(site, id) => self.search(site, id, search),
            Element::Known(Val::Ad(ad)) => self.search_ad(ad, search),
            Element::Known(Val::List(list)) => self.nested(|this| {
                list.elements().try_for_each(|element| this.search_element(element, search))
            }),
            Element::Known(_) => Ok(()),
        }
    }

    fn search(&mut self, site: Site<'a>, id: NodeId, search: &mut Search<'_>) -> Result<(), Stop> {
        self.nested(|this| {
            let is_internal = search.wanted.is_internal();
            let mut each =
                |ids: &[NodeId]| ids.iter().try_for_each(|&id| this.search(site, id, search));
            match *site.tree.node(id) {
                Node::Unary(_, a) | Node::Parentheses(a) => each(&[a]),
                Node::Binary(_, a, b) | Node::Elvis(a, b) | Node::Subscript(a, b) => each(&[a, b]),
                Node::Conditional(a, b, c) => each(&[a, b, c]),
                // Only the search for external names counts a call towards the limit.
                Node::Call { arguments, .. } if is_internal => each(site.tree.ids(arguments)),
                Node::Call { arguments: ids, .. } | Node::List(ids) => {
                    this.using_a_reference(|this| {
                        site.tree.ids(ids).iter().try_for_each(|&id| this.search(site, id, search))
                    })
                }
                Node::Reference(base, name, word) => {
                    this.search_reference(site, base, name, word, search)
                }
                Node::Ad(_) | Node::Matched(_) => match this.eval(site, id)? {
                    Val::Ad(scope) => this.search_ad(scope, search),
                    _ => Ok(()),
                },
                _ => Ok(()),
            }
        })
    }

    /// Searches a nested ad's attributes. Their names are sought from the current ad, not from
    /// `ad`.
    fn search_ad(&mut self, ad: &'a Scope<'a>, search: &mut Search<'_>) -> Result<(), Stop> {
        if search.wanted == Wanted::InternalOfBase {
            return Ok(());
        }
        let mut attributes = ad.tree.in_library_order(ad.table).into_iter();
        self.using_a_reference(|this| {
            attributes.try_for_each(|(_, id)| this.search(ad.site(), id, search))
        })
    }

    fn search_reference(
        &mut self,
        site: Site<'a>,
        base: Base,
        name: Name,
        word: Word,
        search: &mut Search<'_>,
    ) -> Result<(), Stop> {
        let key = site.tree.key(name);
        self.scan(key.bytes)?;
        let start = match base {
            Base::Current => self.current,
            Base::Root => self.root,
            Base::Of(base) => {
                if search.wanted.is_internal() {
                    self.search(
                        site,
                        base,
                        &mut Search { wanted: Wanted::InternalOfBase, names: search.names },
                    )?;
                }
                match (self.eval(site, base)?, search.wanted) {
                    (Val::Ad(scope), _) => Some(scope),
                    (Val::Undefined, Wanted::External) => {
                        return self.using_a_reference(|this| this.search(site, base, search));
                    }
                    (Val::Undefined, Wanted::ExternalInFull) => {
                        let mut text = Vec::new();
                        Printer::new(&mut text, Style::Library).expression(site.tree, base);
                        self.scan(&text)?;
                        search.names.insert(&[&text, &b"."[..], key.bytes].concat());
                        return Ok(());
                    }
                    (Val::Undefined, _) => return Ok(()),
                    _ => None,
                }
            }
        };
        let start = start.ok_or(Stop::Abort)?;
        match self.find(start, key, word) {
            Found::Missing if !search.wanted.is_internal() => search.names.insert(key.bytes),
            // The ad in which this search ended stays current for the rest of the attribute.
            Found::Missing => self.current = Some(self.dead_end(start, word)),
            Found::Clock => {}
            Found::Ad(ad) => self.referring(start, |this| this.search_ad(ad, search))?,
            Found::Attribute(scope, owner, id) => {
                if search.wanted.is_internal()
                    && self.root.is_some_and(|root| std::ptr::eq(root, scope))
                {
                    search.names.insert(key.bytes);
                }
                self.referring(scope, |this| this.search(owner.site(), id, search))?;
            }
        }
        Ok(())
    }
}
