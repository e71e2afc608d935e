//! The scopes that flattening loses.
//!
//! In libclassad every node points to the ad that it stands in, its *home*. The home is the parent
//! of a nested ad, and the ad in which `list[i]` evaluates the element. Flattening builds a new
//! nested ad without pointing its nodes to it. So a node that flattening built has no home, and one
//! that it kept as written still has the ad from before flattening. Copying an ad repairs what is in it.

use std::collections::HashMap;
use std::ptr;
use std::sync::Arc;

use super::{Evaluator, List, Scope, Site, Stop};
use crate::release::Behaviour;
use crate::table::Table;
use crate::tree::{Base, Home, Node, NodeId, NodeIds, Original, TableId, Tree};

/// The ad that [`Home::Outermost`] stands for in a scope.
#[derive(Clone, Copy)]
pub(crate) enum Anchor<'a> {
    /// The scope is that ad.
    Itself,
    /// The scope is nested in that ad, though its parents may not lead there.
    Around(&'a Scope<'a>),
    /// The scope is a copy or part of one, so its nodes are at home where they stand.
    Repaired,
}

/// The expressions that flattening kept as written, each with the ad that it stood in.
pub(super) type Kept<'a> = HashMap<NodeId, Option<&'a Scope<'a>>>;

/// The elements of a list, with where they were written.
type Elements<'a> = (Site<'a>, &'a [NodeId]);

impl<'a> Site<'a> {
    #[inline]
    fn anchor(self) -> Option<&'a Scope<'a>> {
        match self.home?.anchor {
            Anchor::Itself => self.home,
            Anchor::Around(anchor) => Some(anchor),
            Anchor::Repaired => None,
        }
    }

    /// Whether flattening has left this node with another home than the ad that it stands in.
    pub fn has_displaced(self, id: NodeId) -> bool {
        self.tree.homes.contains_key(&id) && self.anchor().is_some()
    }
}

impl<'a> Evaluator<'a> {
    /// The home of a nested ad or of a list's element.
    #[inline]
    pub fn home_of(&mut self, site: Site<'a>, id: NodeId) -> Result<Option<&'a Scope<'a>>, Stop> {
        match (site.tree.homes.get(&id), site.anchor()) {
            (Some(home), Some(anchor)) => self.scope_of(home, anchor),
            _ => Ok(site.home),
        }
    }

    /// The scope of the ad that is written at the node `id`.
    pub fn nested_ad(
        &mut self,
        site: Site<'a>,
        id: NodeId,
        table: TableId,
    ) -> Result<&'a Scope<'a>, Stop> {
        let scope = Scope::new(site.tree, site.tree.table(table), self.home_of(site, id)?);
        let anchor = site.anchor().filter(|_| !site.tree.is_copy);
        self.scope(Scope { anchor: anchor.map_or(Anchor::Repaired, Anchor::Around), ..scope })
    }

    /// A list whose elements are copies. Each keeps its home, and the ads in it are repaired.
    pub fn with_copied_elements(&mut self, list: &'a List<'a>) -> Result<&'a List<'a>, Stop> {
        let &List::Written(site, ids) = list else { return Ok(list) };
        let is_sound = site.tree.homes.is_empty() || site.tree.is_copy;
        if is_sound && !self.has(Behaviour::HashedAttributes) {
            return Ok(list);
        }
        let (site, ids) = self.copied(site, ids)?;
        Ok(self.arena.alloc(List::Written(site, ids)))
    }

    /// The elements of a list, or their copies if that reorders the ads in them.
    pub(super) fn reordered(
        &mut self,
        site: Site<'a>,
        ids: &'a [NodeId],
    ) -> Result<Elements<'a>, Stop> {
        let has_ads = self.has(Behaviour::HashedAttributes) && !site.tree.tables.is_empty();
        if has_ads { self.copied(site, ids) } else { Ok((site, ids)) }
    }

    /// As `reordered`, for a function that takes its list as a copy.
    pub fn as_own_list(&mut self, list: &'a List<'a>) -> Result<&'a List<'a>, Stop> {
        let &List::Written(site, ids) = list else { return Ok(list) };
        let (site, ids) = self.reordered(site, ids)?;
        Ok(self.arena.alloc(List::Written(site, ids)))
    }

    fn copied(&mut self, site: Site<'a>, ids: &[NodeId]) -> Result<Elements<'a>, Stop> {
        let mut tree = Tree { is_copy: true, ..Tree::default() };
        let ids: NodeIds = ids.iter().map(|&id| tree.import_copy(site.tree, id)).collect();
        let ids = tree.add_ids(&ids);
        let (tree, _) = self.keep(tree, Table::default())?;
        Ok((Site { tree, ..site }, tree.ids(ids)))
    }

    /// A copy of an ad that still has the ads around it. What is in it is repaired.
    pub fn copy_in_place(&mut self, ad: &Scope<'a>) -> Result<&'a Scope<'a>, Stop> {
        let Scope { tree, table, .. } = self.copy_alone(ad)?;
        self.scope(Scope { tree, table, anchor: Anchor::Repaired, ..*ad })
    }

    fn scope_of(
        &mut self,
        home: &'a Home,
        anchor: &'a Scope<'a>,
    ) -> Result<Option<&'a Scope<'a>>, Stop> {
        match home {
            Home::Lost => Ok(None),
            Home::Outermost => Ok(Some(anchor)),
            Home::Original(ad) => {
                let parent = self.nested(|this| this.scope_of(&ad.parent, anchor))?;
                let scope = Scope::new(&ad.tree, &ad.table, parent);
                self.scope(Scope { anchor: Anchor::Around(anchor), ..scope }).map(Some)
            }
        }
    }

    /// Records in a flattened expression the home of each node that is inside a flattened ad and
    /// whose home can matter.
    pub(super) fn displace(
        &mut self,
        out: &mut Tree,
        root: NodeId,
        kept: &Kept<'a>,
    ) -> Result<(), Stop> {
        let mut originals = Originals::new();
        // With each node, its place and whether it is a list's element.
        let mut pending = vec![(root, Place::Outside, false)];
        while let Some((id, place, is_element)) = pending.pop() {
            let place = match (place, kept.get(&id)) {
                (Place::Outside, Some(_)) => continue,
                (Place::Built, Some(&home)) => Place::Kept(home),
                (place, _) => place,
            };
            let node = *out.node(id);
            if is_element || matches!(node, Node::Ad(_)) {
                let home = match place {
                    Place::Outside => None,
                    Place::Built => Some(Home::Lost),
                    Place::Kept(home) => Some(self.original(home, &mut originals)?),
                };
                out.homes.extend(home.map(|home| (id, home)));
            }
            let mut visit = |ids: &[NodeId], is_element| {
                pending.extend(ids.iter().map(|&id| (id, place, is_element)))
            };
            match node {
                // An ad that was kept is a copy, which is the home of what it holds.
                Node::Ad(_) if matches!(place, Place::Kept(_)) => {}
                Node::Ad(table) => {
                    let attributes = out.table(table).attributes.iter();
                    pending.extend(attributes.map(|one| (one.value, Place::Built, false)));
                }
                Node::List(items) => visit(out.ids(items), true),
                Node::Call { arguments, .. } => visit(out.ids(arguments), false),
                Node::Reference(Base::Of(a), ..) | Node::Unary(_, a) | Node::Parentheses(a) => {
                    visit(&[a], false)
                }
                Node::Binary(_, a, b) | Node::Elvis(a, b) | Node::Subscript(a, b) => {
                    visit(&[a, b], false)
                }
                Node::Conditional(a, b, c) => visit(&[a, b, c], false),
                Node::Reference(Base::Current | Base::Root, ..)
                | Node::Undefined
                | Node::Error
                | Node::Boolean(_)
                | Node::Integer(_)
                | Node::Real(_)
                | Node::ScaledInteger(..)
                | Node::ScaledReal(..)
                | Node::String(_)
                | Node::RelTime(_)
                | Node::AbsTime(_)
                | Node::Matched(_) => {}
            }
        }
        Ok(())
    }

    /// A scope in a form that outlives the evaluation.
    fn original(
        &mut self,
        scope: Option<&'a Scope<'a>>,
        originals: &mut Originals,
    ) -> Result<Home, Stop> {
        let Some(scope) = scope else { return Ok(Home::Lost) };
        if let Anchor::Itself = scope.anchor {
            return Ok(Home::Outermost);
        }
        let key = (ptr::from_ref(scope.table), scope.parent.map(|ad| ptr::from_ref(ad.table)));
        if let Some(home) = originals.get(&key) {
            return Ok(home.clone());
        }
        let parent = self.nested(|this| this.original(scope.parent, originals))?;
        let mut tree = Tree::default();
        let table = tree.import_table(scope.tree, scope.table, 0);
        self.claim(tree.size())?;
        let home = Home::Original(Arc::new(Original { tree, table, parent }));
        originals.insert(key, home.clone());
        Ok(home)
    }
}

/// Where a node of a flattened expression is.
#[derive(Clone, Copy)]
enum Place<'a> {
    /// In no nested ad. It gets its home when the expression is put in an ad.
    Outside,
    /// In a flattened ad, and built by flattening.
    Built,
    /// In a flattened ad, and part of an expression that was kept as it stood in this ad.
    Kept(Option<&'a Scope<'a>>),
}

/// The ads that have been saved, by their own table and their parent's, so that each is saved once.
type Originals = HashMap<(*const Table, Option<*const Table>), Home>;
