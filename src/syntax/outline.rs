//! An ad cut into its attributes, each as it was written. Unlike a tree, an outline keeps the ad's
//! form and spelling, and one attribute that does not parse costs only that attribute.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::OnceLock;

use bstr::ByteSlice;

use super::{Kind, Mentions, Node, in_new_syntax, is_plain_name, sketch, string_value};
use crate::model::{Form, Op, Program, Settings, Token, TokenKind, tokens};

pub struct Outline {
    settings: Settings,
    pub attributes: Vec<Written>,
    /// By name in lower case.
    positions: HashMap<Vec<u8>, usize>,
}

/// One attribute. If the ad repeats its name, `text` has every definition.
pub struct Written {
    pub name: Vec<u8>,
    pub text: Vec<u8>,
    value: Range<usize>,
    /// It is one number, string or keyword.
    pub is_literal: bool,
    mentions: OnceLock<Mentions>,
}

/// An attribute's name, and its text before its value, of its value, and after that.
type Piece<'t> = (Vec<u8>, [&'t [u8]; 3]);

/// What stands before, between and after an ad's attributes.
fn punctuation(form: Form) -> [&'static [u8]; 3] {
    match form {
        Form::New => [b"[", b";", b"]"],
        Form::Long => [b"", b"\n", b"\n"],
        Form::Json => [b"{", b",", b"}"],
        Form::Xml => [b"<c>", b"", b"</c>"],
    }
}

/// The tokens that are no space or comment, each with its offset.
pub(super) fn significant(text: &[u8]) -> impl Iterator<Item = (usize, Token<'_>)> {
    let placed = tokens(text)
        .scan(0, |next, token| Some((std::mem::replace(next, *next + token.text.len()), token)));
    placed.filter(|(_, token)| !matches!(token.kind, TokenKind::Space | TokenKind::Comment))
}

/// 1 for a bracket that opens, and -1 for one that closes.
pub(super) fn nesting(token: &[u8]) -> i32 {
    i32::from(matches!(token, b"(" | b"[" | b"{")) - i32::from(matches!(token, b")" | b"]" | b"}"))
}

fn attribute_on(line: &[u8]) -> Option<Piece<'_>> {
    let (name, value) = line.split_once_str("=")?;
    Some((name.trim_ascii().into(), [&line[..=name.len()], value, &[]]))
}

fn lines(text: &[u8]) -> Option<Vec<Piece<'_>>> {
    let is_attribute = |line: &&[u8]| !matches!(line.trim_ascii(), [] | [b'#', ..]);
    text.split(|&byte| byte == b'\n').filter(is_attribute).map(attribute_on).collect()
}

/// The attributes of the new syntax, or the members of a JSON object.
fn members(text: &[u8], form: Form) -> Option<Vec<Piece<'_>>> {
    let ([open, separator, close], mut rest) = (punctuation(form), significant(text));
    let mut pieces = Vec::new();
    rest.next().filter(|(_, token)| token.text == open)?;
    let mut ending = separator;
    while ending != close {
        let (start, first) = rest.next()?;
        ending = first.text;
        if ending == close || ending == separator {
            continue;
        }
        let (name, sign) = match (form, first.kind) {
            (Form::Json, _) => (serde_json::from_slice::<String>(first.text).ok()?.into(), b":"),
            (_, TokenKind::QuotedName) => (string_value(first.text)?, b"="),
            _ => (is_plain_name(first.text).then(|| first.text.to_vec())?, b"="),
        };
        let value = 1 + rest.next().filter(|(_, token)| token.text == sign)?.0;
        let (mut depth, mut end) = (0, value);
        ending = loop {
            let (at, token) = rest.next().filter(|(_, token)| token.kind != TokenKind::Stray)?;
            if depth == 0 && (token.text == close || token.text == separator) {
                break token.text;
            }
            (depth, end) = (depth + nesting(token.text), at + token.text.len());
        };
        pieces.push((name, [&text[start..value], &text[value..end], &[][..]]));
    }
    rest.next().is_none().then_some(pieces)
}

/// The length of the `<a>` element that a text starts with.
pub(super) fn xml_attribute_length(text: &[u8]) -> Option<usize> {
    let mut depth = 0;
    let closes = |&at: &usize| {
        depth +=
            i32::from(text[at..].starts_with(b"<a ")) - i32::from(text[at..].starts_with(b"</a>"));
        depth == 0
    };
    Some(text.find_iter("<").find(closes)? + "</a>".len())
}

/// The attributes of XML as ClassAd printers write it.
fn elements(text: &[u8]) -> Option<Vec<Piece<'_>>> {
    if text.contains_str("<!") || text.contains_str("<?") {
        return None;
    }
    let mut rest = text.trim_ascii().strip_prefix(b"<c>")?.strip_suffix(b"</c>")?.trim_ascii();
    let mut pieces = Vec::new();
    while !rest.is_empty() {
        let (name, _) = rest.strip_prefix(b"<a n=\"")?.split_once_str("\">")?;
        let (value, end) = ("<a n=\"\">".len() + name.len(), xml_attribute_length(rest)?);
        let close = end - "</a>".len();
        pieces.push((name.into(), [&rest[..value], rest.get(value..close)?, &rest[close..end]]));
        rest = rest[end..].trim_ascii_start();
    }
    Some(pieces)
}

fn is_literal(value: &[u8], form: Form) -> bool {
    let value = value.trim_ascii();
    if form == Form::Xml {
        return ["<s>", "<i>", "<r>", "<b ", "<un"].iter().any(|tag| value.starts_with_str(tag));
    }
    let keywords = ["true", "false", "undefined", "null"];
    tokens(value).next().is_some_and(|token| match token.kind {
        _ if token.text != value => false,
        TokenKind::String => form != Form::Json || !value.starts_with(b"\"\\/"),
        TokenKind::Number => true,
        _ => keywords.iter().any(|word| value.eq_ignore_ascii_case(word.as_bytes())),
    })
}

impl Written {
    pub fn value(&self) -> &[u8] {
        self.text[self.value.clone()].trim_ascii()
    }
}

impl Outline {
    /// One for each ad of a program. `None` where it is unclear where the attributes end.
    pub fn all(program: &Program) -> Option<Vec<Outline>> {
        let (settings, (first, second)) = (&program.settings, program.ads());
        match settings.op {
            Op::Match => {}
            op if op.has_two_ads() || op == Op::Edit => return None,
            _ => return Some(vec![Outline::of(program)?]),
        }
        let alone = settings.with(Op::Evaluate, settings.form);
        [first, second].into_iter().map(|ad| Outline::of(&Program::new(&alone, ad))).collect()
    }

    pub fn of(ad: &Program) -> Option<Outline> {
        let form = ad.settings.form;
        let pieces = match form {
            Form::Long => lines(&ad.text),
            Form::New | Form::Json => members(&ad.text, form),
            Form::Xml => elements(&ad.text),
        };
        let (mut attributes, mut positions) = (Vec::<Written>::new(), HashMap::new());
        for (name, parts @ [before, value, _]) in pieces? {
            let position = *positions.entry(name.to_ascii_lowercase()).or_insert(attributes.len());
            let (mut text, mentions) = (parts.concat(), OnceLock::new());
            let place = |offset| offset + before.len()..offset + before.len() + value.len();
            if let Some(earlier) = attributes.get_mut(position) {
                earlier.text.extend(punctuation(form)[1]);
                (earlier.value, earlier.is_literal) = (place(earlier.text.len()), false);
                earlier.text.append(&mut text);
            } else {
                let is_literal = is_literal(value, form);
                attributes.push(Written { name, text, value: place(0), is_literal, mentions });
            }
        }
        Some(Outline { settings: ad.settings.clone(), attributes, positions })
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn position(&self, name: &[u8]) -> Option<usize> {
        self.positions.get(&name.to_ascii_lowercase()).copied()
    }

    /// The ad with only the attributes at these positions.
    pub fn with_only(&self, positions: impl IntoIterator<Item = usize>) -> Program {
        let [open, separator, close] = punctuation(self.settings.form);
        let texts = positions.into_iter().map(|position| &self.attributes[position].text);
        Program::new(&self.settings, [open, &bstr::join(separator, texts), close].concat())
    }

    /// An attribute's tree, or a sketch of one that has none.
    pub fn tree(&self, position: usize) -> Node {
        let (alone, written) = (self.with_only([position]), &self.attributes[position]);
        let text = in_new_syntax(&alone.text, &alone.settings);
        match text.as_deref().map(super::parse) {
            Some(Ok(ad)) => ad.children.into_iter().next_back(),
            _ => None,
        }
        .unwrap_or_else(|| {
            // The value follows the name, which is one token, and `=`.
            let value = text.as_deref().and_then(|ad| Some(&ad[significant(ad).nth(3)?.0..]));
            Node::new(Kind::Attribute, &*written.name, [sketch(value.unwrap_or(written.value()))])
        })
    }

    pub fn mentions(&self, position: usize) -> &Mentions {
        let written = &self.attributes[position];
        written.mentions.get_or_init(|| {
            let mut mentions = Mentions::default();
            if !written.is_literal {
                mentions.add(&self.tree(position));
            }
            mentions
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(form: Form, text: &str) -> Option<Outline> {
        Outline::of(&Program::new(&Settings::default().with(Op::Evaluate, form), text))
    }

    #[test]
    fn an_attribute_keeps_its_form_and_spelling() {
        for (form, text, alone) in [
            (Form::Long, "# c\nA = 1\n\nB  = a+ C\n", "B  = a+ C\n"),
            (Form::New, "[A=\";]\";; 'B' = [x=a;y=C] /**/ ;]", "['B' = [x=a;y=C]]"),
            (Form::New, "[b=0;A=1;B=a+C]", "[b=0;B=a+C]"),
            (Form::Json, r#"{"A":1, "B": ["\/Expr(a+C)\/",2]}"#, r#"{"B": ["\/Expr(a+C)\/",2]}"#),
            (
                Form::Xml,
                r#"<c> <a n="A"><i>1</i></a> <a n="B"><c><a n="x"><e>a+C</e></a></c></a></c>"#,
                r#"<c><a n="B"><c><a n="x"><e>a+C</e></a></c></a></c>"#,
            ),
        ] {
            let ad = outline(form, text).unwrap();
            let [a, b] = [b"a", b"b"].map(|name| ad.position(name).unwrap());
            assert_eq!(ad.with_only([b]).text.as_bstr(), alone);
            assert!(ad.attributes.len() == 2 && ad.attributes[a].is_literal, "{text}");
            assert_eq!(ad.mentions(b).names, [b"a".to_vec(), b"c".to_vec()].into(), "{text}");
        }
    }

    #[test]
    fn an_attribute_without_a_tree_still_mentions_names() {
        let ad =
            outline(Form::Long, &format!("A = 1\nB = {}Last", "MY.A || ".repeat(2000))).unwrap();
        let mentions = ad.mentions(1);
        assert!(mentions.covers(b"a") && mentions.covers(b"last") && !mentions.covers(b"b"));
    }

    #[test]
    fn text_that_is_no_ad_has_no_outline() {
        for text in ["[a=1", "[a=1] b", "[a=(1;b=2]", "[a=\"]", "[1=2]", "a=1"] {
            assert!(outline(Form::New, text).is_none(), "{text}");
        }
    }
}
