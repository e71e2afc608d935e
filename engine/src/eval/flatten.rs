//! Partial evaluation: what is known is computed, and the rest stays an expression.

use super::homes::Kept;
use super::{Element, Evaluator, Found, List, Scope, Site, Stop, Val, operators};
use crate::functions::FunctionId;
use crate::operator::Binary;
use crate::release::{Behaviour, Release};
use crate::table::Table;
use crate::time;
use crate::tree::{Base, Name, Node, NodeId, NodeIds, Tree};

#[derive(Clone, Copy)]
enum Flat<'a> {
    Value(Val<'a>),
    Residual(NodeId),
    /// `constant operator rest`, kept apart so that a later constant can merge with it.
    Chain(Binary, Val<'a>, NodeId),
    /// libclassad sets no result here. As a list element or an argument, it takes the last value
    /// flattened before it; anywhere else it is `undefined`.
    Lost,
    /// A residual expression, with the value that a `Lost` element or argument after it takes.
    Leaving(Val<'a>, NodeId),
}

type Flattened<'a> = Result<Flat<'a>, Stop>;

/// The expression that flattening is building.
struct Draft<'a> {
    tree: Tree,
    kept: Kept<'a>,
}

impl<'a> Draft<'a> {
    fn new(release: Release) -> Self {
        Draft { tree: Tree::new(release), kept: Kept::default() }
    }

    /// Copies an expression as it was written.
    fn keep(&mut self, site: Site<'a>, id: NodeId) -> NodeId {
        let copy = self.tree.import_copy(site.tree, id);
        self.kept.insert(copy, site.home);
        copy
    }
}

impl<'a> Evaluator<'a> {
    pub fn flatten(&mut self, site: Site<'a>, id: NodeId) -> Result<(Tree, NodeId), Stop> {
        let mut draft = Draft::new(self.release);
        match self.flat(&mut draft, site, id)? {
            Flat::Value(value) => {
                let root = self.written_out(&mut draft.tree, value)?;
                Ok(compacted(&draft.tree, root))
            }
            flat => {
                let root = expression(&mut draft.tree, flat)?;
                self.finished(draft, root)
            }
        }
    }

    /// As `flatten`, but it aborts for a value that has no literal.
    pub fn simplify(&mut self, site: Site<'a>, id: NodeId) -> Result<(Tree, NodeId), Stop> {
        let mut draft = Draft::new(self.release);
        let root = self.flat_expression(&mut draft, site, id)?;
        self.finished(draft, root)
    }

    fn finished(&mut self, mut draft: Draft<'a>, root: NodeId) -> Result<(Tree, NodeId), Stop> {
        // What is inside a flattened ad does not have that ad as its scope.
        self.displace(&mut draft.tree, root, &draft.kept)?;
        Ok(compacted(&draft.tree, root))
    }

    fn written_out(&mut self, out: &mut Tree, value: Val<'a>) -> Result<NodeId, Stop> {
        let node = match value {
            Val::Ad(ad) => {
                let table = out.import_table(ad.tree, ad.table, 0);
                out.add_table(table)
            }
            Val::List(list) => {
                let written = |element| match element {
                    Element::Written(site, id) => Ok(out.import(site.tree, id)),
                    Element::Known(value) => self.nested(|this| this.written_out(out, value)),
                };
                let ids: NodeIds = List::elements(list).map(written).collect::<Result<_, _>>()?;
                Node::List(out.add_ids(&ids))
            }
            Val::RelTime(seconds) => Node::RelTime(seconds),
            scalar => return literal(out, scalar),
        };
        Ok(out.add(node))
    }

    fn flat(&mut self, out: &mut Draft<'a>, site: Site<'a>, id: NodeId) -> Flattened<'a> {
        Ok(match self.flat_or_lost(out, site, id)? {
            Flat::Lost => Flat::Value(Val::Undefined),
            Flat::Leaving(_, residual) => Flat::Residual(residual),
            flat => flat,
        })
    }

    fn flat_or_lost(&mut self, out: &mut Draft<'a>, site: Site<'a>, id: NodeId) -> Flattened<'a> {
        self.room_for(out.tree.size())?;
        self.nested(|this| this.flat_node(out, site, id))
    }

    fn flat_expression(
        &mut self,
        out: &mut Draft<'a>,
        site: Site<'a>,
        id: NodeId,
    ) -> Result<NodeId, Stop> {
        let flat = self.flat(out, site, id)?;
        expression(&mut out.tree, flat)
    }

    fn flat_node(&mut self, out: &mut Draft<'a>, site: Site<'a>, id: NodeId) -> Flattened<'a> {
        let node = match *site.tree.node(id) {
            Node::Reference(..) => return self.flat_reference(out, site, id),
            Node::Parentheses(inner) => match self.flat(out, site, inner)? {
                Flat::Value(value) => return Ok(Flat::Value(value)),
                flat => Node::Parentheses(expression(&mut out.tree, flat)?),
            },
            Node::Unary(operator, operand) => match self.flat(out, site, operand)? {
                Flat::Value(value) => return Ok(Flat::Value(operators::unary(operator, value))),
                flat => Node::Unary(operator, expression(&mut out.tree, flat)?),
            },
            Node::Binary(operator, left, right) => {
                let (left, right) = (self.flat(out, site, left)?, self.flat(out, site, right)?);
                return combine(&mut out.tree, operator, left, right);
            }
            Node::Elvis(test, other) if self.has(Behaviour::ElvisIsAConditional) => {
                return self.flat_conditional(out, site, (test, None, other));
            }
            Node::Elvis(left, right) => {
                match (self.flat(out, site, left)?, self.flat(out, site, right)?) {
                    (Flat::Value(Val::Undefined), value @ Flat::Value(_))
                    | (value @ Flat::Value(_), Flat::Value(_)) => return Ok(value),
                    (left, right) => Node::Elvis(
                        expression(&mut out.tree, left)?,
                        expression(&mut out.tree, right)?,
                    ),
                }
            }
            Node::Subscript(base, index) => {
                match (self.flat(out, site, base)?, self.flat(out, site, index)?) {
                    (Flat::Value(base), Flat::Value(index)) => {
                        return self.subscript(base, index).map(Flat::Value);
                    }
                    (base, index) => Node::Subscript(
                        expression(&mut out.tree, base)?,
                        expression(&mut out.tree, index)?,
                    ),
                }
            }
            Node::Conditional(test, then, other) => {
                return self.flat_conditional(out, site, (test, Some(then), other));
            }
            Node::Call { function: FunctionId::UNKNOWN, .. } => return Ok(Flat::Value(Val::Error)),
            Node::Call { function, name, arguments } => {
                let (ids, all_known) = self.flat_all(out, site, site.tree.ids(arguments))?;
                if all_known {
                    return self.eval(site, id).map(Flat::Value);
                }
                let name = out.tree.add_text(site.tree.bytes(name));
                Node::Call { function, name, arguments: out.tree.add_ids(&ids) }
            }
            Node::List(items) => {
                let (ids, _) = self.flat_all(out, site, site.tree.ids(items))?;
                Node::List(out.tree.add_ids(&ids))
            }
            Node::Ad(table) => {
                let scope = self.nested_ad(site, id, table)?;
                let table = self.flat_ad(out, scope)?;
                out.tree.add_table(table)
            }
            _ => return self.eval(site, id).map(Flat::Value),
        };
        Ok(Flat::Residual(out.tree.add(node)))
    }

    /// `then` is `None` for a `?:` that the release takes for a conditional.
    fn flat_conditional(
        &mut self,
        out: &mut Draft<'a>,
        site: Site<'a>,
        (test, then, other): (NodeId, Option<NodeId>, NodeId),
    ) -> Flattened<'a> {
        let test = match self.flat(out, site, test)? {
            // A test that comes to `undefined` stays as it was written.
            Flat::Value(Val::Undefined) => out.keep(site, test),
            Flat::Value(test) => {
                let Some(truth) = test.truth() else { return Ok(Flat::Value(Val::Error)) };
                let chosen = if truth { then.ok_or(Stop::Abort)? } else { other };
                let chosen = self.flat_or_lost(out, site, chosen)?;
                return closed(&mut out.tree, chosen);
            }
            flat => expression(&mut out.tree, flat)?,
        };
        let then = then.map(|then| self.flat(out, site, then)).transpose()?;
        let other = self.flat_expression(out, site, other)?;
        // If `then` flattens to a list or ad value, it is dropped: `test ?: other`.
        let node =
            match then.filter(|own| !matches!(own, Flat::Value(value) if value.is_compound())) {
                Some(then) => Node::Conditional(test, expression(&mut out.tree, then)?, other),
                None => Node::Elvis(test, other),
            };
        Ok(Flat::Residual(out.tree.add(node)))
    }

    fn flat_all(
        &mut self,
        out: &mut Draft<'a>,
        site: Site<'a>,
        ids: &[NodeId],
    ) -> Result<(NodeIds, bool), Stop> {
        let (mut flattened, mut all_known) = (NodeIds::new(), true);
        let mut last_value = Val::Undefined;
        for &id in ids {
            let mut flat = self.flat_or_lost(out, site, id)?;
            match flat {
                Flat::Value(value) => last_value = value,
                Flat::Lost => flat = Flat::Value(last_value),
                Flat::Chain(_, value, _) | Flat::Leaving(value, _) => {
                    (last_value, all_known) = (value, false)
                }
                Flat::Residual(_) => all_known = false,
            }
            flattened.push(expression(&mut out.tree, flat)?);
        }
        Ok((flattened, all_known))
    }

    fn flat_ad(&mut self, out: &mut Draft<'a>, ad: &'a Scope<'a>) -> Result<Table, Stop> {
        self.within(ad, |this| {
            let mut table = Table::default();
            for (name, id) in ad.tree.in_library_order(ad.table) {
                let value = this.flat_expression(out, ad.site(), id)?;
                out.tree.add_attribute(&mut table, name, value);
            }
            Ok(table)
        })
    }

    fn flat_value(&mut self, out: &mut Draft<'a>, value: Val<'a>) -> Result<NodeId, Stop> {
        self.nested(|this| {
            let node = match value {
                Val::List(list) => {
                    let flat = |element| match element {
                        Element::Written(site, id) => this.flat_expression(out, site, id),
                        Element::Known(value) => this.flat_value(out, value),
                    };
                    let ids: NodeIds = list.elements().map(flat).collect::<Result<_, _>>()?;
                    Node::List(out.tree.add_ids(&ids))
                }
                Val::Ad(ad) => {
                    let table = this.flat_ad(out, ad)?;
                    out.tree.add_table(table)
                }
                // In a list it has become a `relTime("…")` literal.
                Val::RelTime(seconds) => return literal(&mut out.tree, this.time_literal(seconds)),
                scalar => return literal(&mut out.tree, scalar),
            };
            Ok(out.tree.add(node))
        })
    }

    /// The `x` of `x.name` where there is no such name. It is flattened in the ad in which the search
    /// ended, and `None` keeps it as written.
    fn inlined_base(
        &mut self,
        out: &mut Draft<'a>,
        site: Site<'a>,
        base: NodeId,
        dead_end: Option<&'a Scope<'a>>,
    ) -> Result<Option<Flat<'a>>, Stop> {
        let current = self.current;
        self.current = dead_end.or(current);
        let flat = self.using_a_reference(|this| Ok(this.flat(out, site, base)));
        self.current = current;
        match flat? {
            Ok(flat @ (Flat::Residual(_) | Flat::Chain(..))) => Ok(Some(flat)),
            Ok(_) | Err(Stop::Abort | Stop::AbortInBase) => Ok(None),
            Err(other) => Err(other),
        }
    }

    /// Replaces a reference with its value if that is known, and otherwise keeps it as written.
    fn flat_reference(&mut self, out: &mut Draft<'a>, site: Site<'a>, id: NodeId) -> Flattened<'a> {
        if let Node::Reference(base, name, word) = *site.tree.node(id) {
            let (start, key) = (self.start(site, base)?, site.tree.key(name));
            let found = start.map(|start| {
                start.map_or(Found::Missing, |start| self.seek(start, base, key, word))
            });
            match found {
                // After a reference to an ad, the ad in which it was found stays current.
                Ok(Found::Attribute(scope, owner, value))
                    if matches!(owner.tree.node(value), Node::Ad(_)) =>
                {
                    self.current = Some(scope)
                }
                Ok(Found::Ad(_)) => self.current = start.ok().flatten(),
                Ok(Found::Attribute(scope, owner, value)) => {
                    let (flat, last_current) = self.referring(scope, |this| {
                        Ok((this.flat_or_lost(out, owner.site(), value)?, this.current))
                    })?;
                    match closed(&mut out.tree, flat)? {
                        Flat::Value(_) | Flat::Lost => return Ok(flat),
                        // After inlining, the ad that the attribute left current stays so.
                        residual if self.inlining => {
                            self.current = last_current;
                            return Ok(residual);
                        }
                        _ => {}
                    }
                }
                Ok(Found::Clock) => return self.follow(Found::Clock).map(Flat::Value),
                Ok(Found::Missing) | Err(Val::Undefined) => {
                    let dead_end = start.ok().flatten().map(|start| self.dead_end(start, word));
                    if let (true, Base::Of(base)) = (self.inlining, base)
                        && let Some(flat) = self.inlined_base(out, site, base, dead_end)?
                    {
                        let (base, span) =
                            (expression(&mut out.tree, flat)?, out.tree.add_text(key.bytes));
                        let inlined = Node::Reference(Base::Of(base), Name { span, ..name }, word);
                        return Ok(Flat::Residual(out.tree.add(inlined)));
                    }
                    return Ok(Flat::Residual(out.keep(site, id)));
                }
                // In `list.name`, the selected values are flattened even where the name is kept.
                Err(list @ Val::List(_)) => {
                    let (current, selected) = (self.current, self.select(list, key, word)?);
                    let flat = self.using_a_reference(|this| this.flat_value(out, selected))?;
                    if self.inlining {
                        return Ok(Flat::Residual(flat));
                    }
                    self.current = current;
                }
                Err(_) => return Ok(Flat::Value(Val::Error)),
            }
        }
        Ok(Flat::Leaving(Val::Undefined, out.keep(site, id)))
    }
}

/// Drops the nodes that the result does not use.
fn compacted(scratch: &Tree, root: NodeId) -> (Tree, NodeId) {
    let mut tree = Tree::default();
    let root = tree.import(scratch, root);
    (tree, root)
}

fn literal(out: &mut Tree, value: Val<'_>) -> Result<NodeId, Stop> {
    let node = match value {
        Val::Undefined => Node::Undefined,
        Val::Error => Node::Error,
        Val::Boolean(value) => Node::Boolean(value),
        Val::Integer(value) => Node::Integer(value),
        Val::Real(value) => Node::Real(value),
        Val::RelTime(seconds) => Node::RelTime(time::as_literal(seconds, out.release)),
        Val::AbsTime(instant) => Node::AbsTime(instant),
        Val::String(bytes) => Node::String(out.add_text(bytes)),
        // A computed list or ad cannot be part of a larger expression.
        Val::List(_) | Val::Ad(_) => return Err(Stop::Abort),
    };
    Ok(out.add(node))
}

fn expression(out: &mut Tree, flat: Flat<'_>) -> Result<NodeId, Stop> {
    match flat {
        Flat::Value(value) => literal(out, value),
        Flat::Lost => literal(out, Val::Undefined),
        Flat::Residual(id) | Flat::Leaving(_, id) => Ok(id),
        Flat::Chain(operator, constant, rest) => {
            let constant = literal(out, constant)?;
            Ok(out.add(Node::Binary(operator, constant, rest)))
        }
    }
}

/// Ends a chain, so that no constant merges with it.
fn closed<'a>(out: &mut Tree, flat: Flat<'a>) -> Flattened<'a> {
    let Flat::Chain(_, constant, _) = flat else { return Ok(flat) };
    Ok(Flat::Leaving(constant, expression(out, flat)?))
}

fn combine<'a>(out: &mut Tree, operator: Binary, left: Flat<'a>, right: Flat<'a>) -> Flattened<'a> {
    use Binary::{Add, And, BitAnd, BitOr, BitXor, Multiply, Or};
    let associative = matches!(operator, Add | Multiply | BitAnd | BitOr | BitXor | And | Or);
    if let (Flat::Value(left), Flat::Value(right)) = (left, right) {
        // Nothing short-circuits here, so `false && "a"` is an error.
        let unusable =
            |value: Val<'_>| value.truth().is_none() && !value.is_undefined() && !value.is_error();
        let spoilt = matches!(operator, And | Or) && (unusable(left) || unusable(right));
        return Ok(Flat::Value(if spoilt {
            Val::Error
        } else {
            operators::binary(operator, left, right)
        }));
    }
    if let (Flat::Value(known), other) | (other, Flat::Value(known)) = (left, right) {
        match (operator, known.truth()) {
            (Or, Some(true)) => return Ok(Flat::Value(Val::Boolean(true))),
            (And, Some(false)) => return Ok(Flat::Value(Val::Boolean(false))),
            // The other side's constant is lost with it: `1 + u && true` becomes `u`.
            (And, Some(true)) => {
                if let Flat::Residual(rest) | Flat::Chain(_, _, rest) = other {
                    return Ok(Flat::Leaving(Val::Undefined, rest));
                }
            }
            // With a list or ad value as one operand, the operation has no result. The other
            // operand is still put together, which may abort.
            _ if known.is_compound() && !associative => {
                return expression(out, other).map(|_| Flat::Lost);
            }
            _ => {}
        }
    }
    let as_logical = |flat| match flat {
        Flat::Value(value) if operator == Or => {
            Flat::Value(value.truth().map_or(value, Val::Boolean))
        }
        other => other,
    };
    let (left, right) = (as_logical(left), as_logical(right));
    Ok(match (left, right) {
        (Flat::Value(constant), Flat::Residual(rest))
        | (Flat::Residual(rest), Flat::Value(constant))
            if associative =>
        {
            Flat::Chain(operator, constant, rest)
        }
        (Flat::Chain(chained, constant, rest), right) if chained == operator => match right {
            Flat::Lost | Flat::Leaving(..) => unreachable!("`flat` gives neither"),
            Flat::Value(more) => {
                Flat::Chain(operator, operators::binary(operator, constant, more), rest)
            }
            // The constant of a tighter chain is lost: `u + 1 + v * 2` becomes `1 + u + v`.
            Flat::Residual(more) | Flat::Chain(_, _, more) => {
                Flat::Chain(operator, constant, out.add(Node::Binary(operator, rest, more)))
            }
        },
        _ => {
            let node = Node::Binary(operator, expression(out, left)?, expression(out, right)?);
            Flat::Residual(out.add(node))
        }
    })
}
