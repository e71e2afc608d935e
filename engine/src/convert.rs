//! Expressions and ads from Rust's values.

use crate::ad::Ad;
use crate::expr::{Expr, before_nul};
use crate::functions::FunctionId;
use crate::limits::descend;
use crate::table::Table;
use crate::time::Instant;
use crate::tree::{Node, NodeIds, Tree};
use crate::value::Value;
use crate::view::ExprView;

impl From<bool> for Expr {
    fn from(value: bool) -> Expr {
        Expr::build(|_| Node::Boolean(value))
    }
}

/// For narrower integers, see [`Expr::integer`].
// With a second integer type here, the literal in `Expr::from(5_000_000_000)` would become an `i32`.
impl From<i64> for Expr {
    fn from(value: i64) -> Expr {
        Expr::integer(value)
    }
}

impl From<f64> for Expr {
    fn from(value: f64) -> Expr {
        Expr::build(|_| Node::Real(value))
    }
}

/// As [`Expr::string`], so it ends at a zero byte. To read the text as an expression, parse it.
impl From<&str> for Expr {
    fn from(value: &str) -> Expr {
        Expr::string(value)
    }
}

/// As [`Expr::string`].
impl From<&String> for Expr {
    fn from(value: &String) -> Expr {
        Expr::string(value)
    }
}

/// As [`Expr::string`].
impl From<String> for Expr {
    fn from(value: String) -> Expr {
        Expr::string(value)
    }
}

/// `None` is `undefined`.
impl<T: Into<Expr>> From<Option<T>> for Expr {
    fn from(value: Option<T>) -> Expr {
        value.map_or_else(Expr::undefined, Into::into)
    }
}

/// A list.
impl<T: Into<Expr>> From<Vec<T>> for Expr {
    fn from(elements: Vec<T>) -> Expr {
        elements.into_iter().collect()
    }
}

/// A list.
impl<T: Clone + Into<Expr>> From<&[T]> for Expr {
    fn from(elements: &[T]) -> Expr {
        elements.iter().cloned().collect()
    }
}

/// A list.
impl<T: Into<Expr>, const N: usize> From<[T; N]> for Expr {
    fn from(elements: [T; N]) -> Expr {
        elements.into_iter().collect()
    }
}

/// A list.
impl<T: Into<Expr>> FromIterator<T> for Expr {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Expr {
        Expr::build(|tree| {
            let elements = elements.into_iter().map(Into::into);
            let ids: NodeIds = elements.map(|one: Expr| tree.import(&one.tree, one.root)).collect();
            Node::List(tree.add_ids(&ids))
        })
    }
}

impl From<&Expr> for Expr {
    fn from(expr: &Expr) -> Expr {
        expr.clone()
    }
}

impl From<ExprView<'_>> for Expr {
    fn from(view: ExprView<'_>) -> Expr {
        let mut tree = Tree::default();
        Expr { root: tree.import(view.tree, view.id), tree }
    }
}

/// A nested ad with the ad's own attributes.
impl From<&Ad> for Expr {
    fn from(ad: &Ad) -> Expr {
        Expr::build(|tree| {
            let table = tree.import_table(&ad.tree, &ad.table, 0);
            tree.add_table(table)
        })
    }
}

impl From<Ad> for Expr {
    fn from(ad: Ad) -> Expr {
        Expr::from(&ad)
    }
}

/// An expression that has this value. As in C, a string or a name ends at a zero byte. No ad can
/// have an empty name, so one that does becomes `error`.
impl From<&Value> for Expr {
    fn from(value: &Value) -> Expr {
        Expr::build(|tree| node_for(value, tree, 0))
    }
}

impl From<Value> for Expr {
    fn from(value: Value) -> Expr {
        Expr::from(&value)
    }
}

fn node_for(value: &Value, tree: &mut Tree, depth: u32) -> Node {
    let add = |tree: &mut Tree, part: &Value| {
        let node = descend(depth, || node_for(part, tree, depth + 1));
        tree.add(node)
    };
    match *value {
        Value::Undefined => Node::Undefined,
        Value::Error => Node::Error,
        Value::Boolean(truth) => Node::Boolean(truth),
        Value::Integer(integer) => Node::Integer(integer),
        Value::Real(real) => Node::Real(real),
        // The literal of a relative time evaluates to a real, and only a call gives a time.
        Value::RelTime(seconds) => {
            let seconds = tree.add(Node::Real(seconds));
            let (name, arguments) = (tree.add_text(b"relTime"), tree.add_ids(&[seconds]));
            Node::Call { function: FunctionId::REL_TIME, name, arguments }
        }
        Value::AbsTime { seconds, offset } => Node::AbsTime(Instant { seconds, offset }),
        Value::String(ref bytes) => Node::String(tree.add_text(before_nul(bytes))),
        Value::List(ref elements) => {
            let ids: NodeIds = elements.iter().map(|element| add(tree, element)).collect();
            Node::List(tree.add_ids(&ids))
        }
        Value::Ad(ref attributes) => {
            let mut table = Table::with_capacity(attributes.len());
            for (name, value) in attributes {
                let (name @ [_, ..], value) = (before_nul(name), add(tree, value)) else {
                    return Node::Error;
                };
                tree.add_attribute(&mut table, name, value);
            }
            tree.add_table(table)
        }
    }
}

/// Inserts each pair. Like [`Ad::insert`], it panics on an empty name.
impl<N: AsRef<[u8]>, E: Into<Expr>> Extend<(N, E)> for Ad {
    fn extend<I: IntoIterator<Item = (N, E)>>(&mut self, attributes: I) {
        for (name, value) in attributes {
            self.insert(name, &value.into());
        }
    }
}

/// Like [`Ad::insert`], it panics on an empty name.
///
/// ```
/// use classad::{Ad, Expr};
///
/// let ad = Ad::from_iter([("Cpus", Expr::from(4)), ("Sites", Expr::from(["A", "B"]))]);
/// assert_eq!(ad, r#"[sites = {"A", "B"}; cpus = 4]"#.parse()?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
impl<N: AsRef<[u8]>, E: Into<Expr>> FromIterator<(N, E)> for Ad {
    fn from_iter<I: IntoIterator<Item = (N, E)>>(attributes: I) -> Ad {
        let mut ad = Ad::new();
        ad.extend(attributes);
        ad
    }
}
