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
    /// By a function, as the operand of something else.
    Computed,
}

impl Compound {
    fn is_operand_of(self, user: &Node, node: &Node) -> bool {
        const GIVING_ONE: [&str; 7] = [
            "split",
            "splitusername",
            "splitslotname",
            "splittime",
            "argstolist",
            "evalineachcontext",
            "eval",
        ];
        match self {
            Compound::Written => {
                user.kind != Kind::Program && matches!(node.kind, Kind::List | Kind::Ad)
            }
            Compound::Computed => user.kind != Kind::Attribute && node.is_call_of(&GIVING_ONE),
        }
    }

    pub fn is_in(self, tree: &Node) -> bool {
        tree.any(&|user| user.children.iter().any(|node| self.is_operand_of(user, node)))
    }

    pub(super) fn removed(self, node: &Node) -> Node {
        let rest = |child| {
            if self.is_operand_of(node, child) {
                Node::literal("undefined")
            } else {
                self.removed(child)
            }
        };
        Node::new(
            node.kind.clone(),
            &*node.text,
            node.children.iter().map(rest).collect::<Vec<_>>(),
        )
    }
}
