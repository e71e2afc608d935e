//! The pattern of a bug that any use of a list or an ad may show.

use serde::{Deserialize, Serialize};

use super::{Kind, Node};

/// Lists and ads are the values that have a scope and an owner. Whatever shares or rewrites
/// expressions can lose those, and that then shows under any construct.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Compound {
    Written,
    /// By a function, as the operand of something else or inside a nested ad.
    Computed,
    /// Written inside an ad that is itself inside an ad.
    Nested,
}

impl Compound {
    fn is_operand_of(self, user: &Node, node: &Node, ads_around: usize) -> bool {
        const GIVING_ONE: [&str; 7] = [
            "split",
            "splitusername",
            "splitslotname",
            "splittime",
            "argstolist",
            "evalineachcontext",
            "eval",
        ];
        let is_written = matches!(node.kind, Kind::List | Kind::Ad);
        match self {
            Compound::Written => ads_around > 0 && is_written,
            Compound::Nested => ads_around > 1 && is_written,
            Compound::Computed => {
                (user.kind != Kind::Attribute || ads_around > 1) && node.is_call_of(&GIVING_ONE)
            }
        }
    }

    pub fn is_in(self, tree: &Node) -> bool {
        self.is_under(tree, 0)
    }

    fn is_under(self, user: &Node, ads_around: usize) -> bool {
        let ads_around = ads_around + usize::from(user.kind == Kind::Ad);
        let has_it =
            |node| self.is_operand_of(user, node, ads_around) || self.is_under(node, ads_around);
        user.children.iter().any(has_it)
    }

    pub(super) fn removed(self, tree: &Node) -> Node {
        self.removed_under(tree, 0)
    }

    fn removed_under(self, user: &Node, ads_around: usize) -> Node {
        let ads_around = ads_around + usize::from(user.kind == Kind::Ad);
        let rest = |node| match self.is_operand_of(user, node, ads_around) {
            true => Node::literal("undefined"),
            false => self.removed_under(node, ads_around),
        };
        Node::new(user.kind.clone(), &*user.text, Vec::from_iter(user.children.iter().map(rest)))
    }
}
