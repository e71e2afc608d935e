//! Single edits to a policy: those that people make, and those that keep its meaning.

use classad_diff::internals::{Kind, Node};
use fastrand::Rng;

/// `None` where it does not apply.
pub type Edit = fn(&Node, &mut Rng) -> Option<Node>;

pub const CHANGING: [(&str, Edit); 5] = [
    ("constant", constant),
    ("operator", operator),
    ("item", item),
    ("pattern", pattern),
    ("clause", dropped_clause),
];
pub const KEEPING: [(&str, Edit); 9] = [
    ("parentheses", |node, _| Some(node.clone().group()).filter(|_| node.kind != Kind::Name)),
    ("mirrored", mirrored),
    ("negated", negated),
    ("computed", computed),
    ("case", |node, _| {
        (node.kind == Kind::Name).then(|| Node::new(Kind::Name, node.text.to_ascii_uppercase(), []))
    }),
    ("choice", choice),
    ("undefined", is_undefined),
    ("order", reordered_items),
    ("group", |node, _| with_string(node, "regexp", 0, |pattern| Some(format!("({pattern})")))),
];

fn text(node: &Node) -> &str {
    std::str::from_utf8(&node.text).unwrap_or_default()
}

fn binary(symbol: &str, left: &Node, right: &Node) -> Node {
    Node::new(Kind::Binary, symbol, [left.clone().group(), right.clone().group()]).group()
}

fn not(node: &Node) -> Node {
    Node::new(Kind::Unary, "!", [node.clone().group()])
}

/// A call of a function whose name starts so, with another string at one place.
fn with_string(
    node: &Node,
    function: &str,
    at: usize,
    change: impl FnOnce(&str) -> Option<String>,
) -> Option<Node> {
    let is_call = node.kind == Kind::Call && text(node).to_lowercase().starts_with(function);
    let old = node.children.get(at).filter(|own| is_call && own.is_string())?;
    Some(
        node.replaced(
            &[at],
            Node::literal(format!("\"{}\"", change(text(old).trim_matches('"'))?)),
        ),
    )
}

fn constant(node: &Node, random: &mut Rng) -> Option<Node> {
    let old = Some(text(node)).filter(|_| node.kind == Kind::Literal)?;
    Some(Node::literal(match (old.parse::<i64>(), old.parse::<f64>(), &*old.to_lowercase()) {
        (Ok(whole), ..) => random
            .choice([
                whole + 1,
                whole * 2 + 1,
                whole + 10,
                (whole - 1) / 2 + 3 * i64::from(whole == 0),
            ])?
            .to_string(),
        (_, Ok(real), _) => format!("{:?}", real * 1.25 + 0.01),
        (.., "true") => "false".into(),
        (.., "false") => "true".into(),
        _ => format!("{}2\"", old.strip_suffix('"')?),
    }))
}

fn operator(node: &Node, random: &mut Rng) -> Option<Node> {
    let families: [&[&str]; 5] =
        [&["<", "<=", ">", ">="], &["==", "!="], &["=?=", "=!="], &["&&", "||"], &["+", "-", "*"]];
    let old = match text(node) {
        "is" => "=?=",
        "isnt" => "=!=",
        other => other,
    };
    let family =
        families.iter().find(|family| node.kind == Kind::Binary && family.contains(&old))?;
    let others: Vec<_> = family.iter().filter(|own| **own != old).collect();
    Some(binary(random.choice(others)?, &node.children[0], &node.children[1]))
}

fn item(node: &Node, random: &mut Rng) -> Option<Node> {
    let mut change = |mut items: Vec<String>, new: &str| {
        let at = random.usize(..items.len().max(1));
        match random.u8(..if items.is_empty() { 1 } else { 3 }) {
            0 => items.insert(at, new.into()),
            1 => _ = items.remove(at),
            _ => items[at] = new.into(),
        }
        items
    };
    if node.kind == Kind::List {
        let items =
            node.children.iter().map(|own| String::from_utf8_lossy(&own.print()).into()).collect();
        return Some(Node::new(
            Kind::List,
            &*node.text,
            Vec::from_iter(change(items, "\"extra\"").into_iter().map(Node::literal)),
        ));
    }
    with_string(node, "stringlist", 1, |list| {
        Some(change(list.split(',').map(Into::into).collect(), "extra").join(","))
    })
}

fn pattern(node: &Node, random: &mut Rng) -> Option<Node> {
    with_string(node, "regexp", 0, |old| {
        let all = [
            old.strip_prefix('^').map_or(format!("^{old}"), Into::into),
            old.strip_suffix('$').map_or(format!("{old}$"), Into::into),
            format!("{old}|spare"),
            old.replacen('+', "*", 1),
            old.replacen("0-9", "0-7", 1),
            old.replacen("[.]", ".", 1),
        ];
        random.choice(Vec::from_iter(all.into_iter().filter(|new| new != old)))
    })
}

fn dropped_clause(node: &Node, random: &mut Rng) -> Option<Node> {
    (node.kind == Kind::Binary && ["&&", "||"].contains(&text(node)))
        .then(|| node.children[random.usize(..2)].clone().group())
}

fn paired(node: &Node, pairs: &[(&'static str, &'static str)]) -> Option<&'static str> {
    let both_ways = pairs.iter().flat_map(|(one, other)| [(*one, *other), (*other, *one)]);
    both_ways
        .filter(|_| node.kind == Kind::Binary)
        .find(|(own, _)| *own == text(node))
        .map(|(_, other)| other)
}

fn mirrored(node: &Node, _: &mut Rng) -> Option<Node> {
    let symbol = paired(
        node,
        &[("<", ">"), ("<=", ">="), ("==", "=="), ("!=", "!="), ("is", "=?="), ("isnt", "=!=")],
    )?;
    Some(binary(symbol, &node.children[1], &node.children[0]))
}

fn negated(node: &Node, _: &mut Rng) -> Option<Node> {
    let [left, right] = &node.children[..] else { return None };
    match paired(node, &[("&&", "||")]) {
        Some(symbol) => Some(not(&binary(symbol, &not(left), &not(right)))),
        None => Some(not(&binary(
            paired(
                node,
                &[("<", ">="), (">", "<="), ("==", "!="), ("is", "isnt"), ("=?=", "=!=")],
            )?,
            left,
            right,
        ))),
    }
}

fn computed(node: &Node, _: &mut Rng) -> Option<Node> {
    let whole =
        text(node).parse::<i64>().ok().filter(|whole| node.kind == Kind::Literal && *whole > 1)?;
    Some(Node::literal(format!("({} * 2 + {})", whole / 2, whole % 2)))
}

fn choice(node: &Node, _: &mut Rng) -> Option<Node> {
    let all = || Vec::from_iter(node.children.iter().map(|own| own.clone().group()));
    match (&node.kind, &node.children[..]) {
        (Kind::Elvis, [value, default]) => {
            let test = Node::new(Kind::Call, "isUndefined", [value.clone()]);
            Some(Node::new(Kind::Call, "ifThenElse", [test, default.clone(), value.clone()]))
        }
        (Kind::Call, [_, _, _]) if node.is_call_of(&["ifthenelse"]) => {
            Some(Node::new(Kind::Conditional, "", all()).group())
        }
        _ => None,
    }
}

fn is_undefined(node: &Node, _: &mut Rng) -> Option<Node> {
    node.is_call_of(&["isundefined"])
        .then(|| binary("=?=", &node.children[0], &Node::literal("undefined")))
}

fn reordered_items(node: &Node, _: &mut Rng) -> Option<Node> {
    with_string(node, "stringlist", 1, |list| {
        list.contains(',').then(|| list.rsplit(',').collect::<Vec<_>>().join(","))
    })
}

/// The policy with one of these edits at a random place, and that edit's name.
pub fn edited(
    policy: &Node,
    edits: &[(&'static str, Edit)],
    random: &mut Rng,
) -> Option<(&'static str, Node)> {
    let (name, edit) = random.choice(edits)?;
    let each = |path: Vec<usize>| Some(policy.replaced(&path, edit(policy.at(&path), random)?));
    let all: Vec<_> =
        policy.paths().into_iter().filter_map(each).filter(|new| new != policy).collect();
    Some((name, random.choice(all)?))
}
