//! Which attributes an expression may use. The answer errs towards too many.

use std::collections::HashSet;

use super::{Kind, Node};

const KEYWORDS: [&str; 6] = ["true", "false", "undefined", "error", "is", "isnt"];
/// The words that stand for a whole ad, those of a match included.
const SCOPE_WORDS: [&str; 12] = [
    "self", "my", "parent", "root", "toplevel", "target", "other", "ad", "left", "right", "lctx",
    "rctx",
];
/// What the ad around a match derives from the two ads.
const VERDICTS: [&str; 5] =
    ["symmetricmatch", "leftmatchesright", "rightmatchesleft", "leftrankvalue", "rightrankvalue"];

fn is_word_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

fn is_one_of(words: &[&str], name: &[u8]) -> bool {
    words.iter().any(|word| name.eq_ignore_ascii_case(word.as_bytes()))
}

pub fn is_plain_name(name: &[u8]) -> bool {
    name.first().is_some_and(|first| !first.is_ascii_digit())
        && name.iter().all(is_word_byte)
        && !is_one_of(&KEYWORDS, name)
}

pub fn is_scope_word(name: &[u8]) -> bool {
    is_one_of(&SCOPE_WORDS, &name_key(name))
}

/// What a string literal or a quoted name stands for.
pub fn string_value(written: &[u8]) -> Option<Vec<u8>> {
    let [quote @ (b'\'' | b'"'), inner @ .., _] = written else { return None };
    if !inner.contains(&b'\\') && !inner.contains(quote) {
        return Some(inner.into());
    }
    // With its quotes swapped a name is a string, which the engine decodes.
    let swap = |&byte| {
        if *quote == b'\'' && matches!(byte, b'\'' | b'"') { byte ^ b'\'' ^ b'"' } else { byte }
    };
    let settings = classad::Settings::new();
    let string =
        classad::Expr::parse(written.iter().map(swap).collect::<Vec<_>>(), &settings).ok()?;
    match classad::Ad::new().evaluate_expr(&string, &settings) {
        Ok(classad::Value::String(bytes)) => Some(bytes.iter().map(swap).collect()),
        _ => None,
    }
}

/// A written name or string without its case, quotes and escapes.
pub fn name_key(written: &[u8]) -> Vec<u8> {
    let mut key = string_value(written).unwrap_or_else(|| written.into());
    key.make_ascii_lowercase();
    key
}

#[derive(Clone, Debug, Default)]
pub struct Mentions {
    pub names: HashSet<Vec<u8>>,
    /// It uses a whole ad, or a name that it computes.
    pub anything: bool,
}

impl Mentions {
    pub fn covers(&self, key: &[u8]) -> bool {
        self.anything || self.names.contains(key)
    }

    pub fn add(&mut self, node: &Node) {
        self.add_within(node, false);
    }

    fn add_within(&mut self, node: &Node, selected_from: bool) {
        match node.kind {
            Kind::Name | Kind::Rooted | Kind::Select => {
                let key = name_key(&node.text);
                self.anything |=
                    (is_one_of(&SCOPE_WORDS, &key) && !selected_from) || is_one_of(&VERDICTS, &key);
                self.names.insert(key);
            }
            // `formatTime` also seeks a time's fields in the ads around its argument.
            Kind::Call if node.is_call_of(&["formattime"]) => {
                self.names
                    .extend(["year", "month", "day", "hours", "minutes", "seconds"].map(Vec::from));
            }
            Kind::Call if node.is_call_of(&["eval"]) => {
                for argument in &node.children {
                    let code = string_value(&argument.text).filter(|_| argument.is_string());
                    match code.as_deref().map(super::parse_expression) {
                        Some(Ok(code)) => self.add(&code),
                        _ => self.anything = true,
                    }
                }
            }
            _ => {}
        }
        node.children.iter().for_each(|child| self.add_within(child, node.kind == Kind::Select));
    }

    /// Adds what the mentioned attributes mention in turn. Says which attributes those are.
    pub fn follow(&mut self, attributes: &[(Vec<u8>, &Node)]) -> Vec<bool> {
        let mut reached = vec![false; attributes.len()];
        loop {
            let mut grew = false;
            for (seen, (key, attribute)) in reached.iter_mut().zip(attributes) {
                if !*seen && self.covers(key) {
                    (*seen, grew) = (true, true);
                    self.add(attribute);
                }
            }
            if !grew {
                return reached;
            }
        }
    }
}

impl Node {
    /// An ad's attributes with their keys.
    pub fn keyed(&self) -> impl Iterator<Item = (Vec<u8>, &Node)> {
        self.children.iter().map(|attribute| (name_key(&attribute.text), attribute))
    }

    /// Whether some attribute, at any depth, may depend on itself.
    pub fn may_have_cycle(&self) -> bool {
        let mut attributes = Vec::new();
        self.visit(&mut |node| attributes.extend(node.keyed().filter(|_| node.kind == Kind::Ad)));
        attributes.iter().any(|(key, attribute)| {
            let mut mentions = Mentions::default();
            mentions.add(attribute);
            mentions.follow(&attributes);
            mentions.covers(key)
        })
    }
}
