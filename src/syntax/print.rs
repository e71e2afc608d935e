//! Trees to the shortest text that reads back as them.

use super::precedence::{CONDITIONAL, ELVIS, POSTFIX, UNARY, precedence};
use super::{Kind, Node};

/// Whether two tokens would run together.
fn would_merge(before: &[u8], next: u8) -> bool {
    let word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    let last_word = || before.rsplit(|&byte| !word(byte)).next().unwrap_or_default();
    match (before.last().copied(), next) {
        (Some(last), _) if word(last) && word(next) => true,
        (_, b'.') => last_word().first().is_some_and(u8::is_ascii_digit),
        // `=!` starts `=!=`, and not every lexer backs out of that.
        (Some(b'='), b'=' | b'!') => true,
        _ => false,
    }
}

fn put(out: &mut Vec<u8>, text: impl AsRef<[u8]>) {
    let text = text.as_ref();
    if text.first().is_some_and(|&next| would_merge(out, next)) {
        out.push(b' ');
    }
    out.extend_from_slice(text);
}

impl Node {
    pub fn print(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.write(&mut out, CONDITIONAL);
        out
    }

    fn rank(&self) -> u8 {
        match self.kind {
            Kind::Elvis if self.text == b"?:" => ELVIS,
            Kind::Conditional | Kind::Elvis => CONDITIONAL,
            Kind::Binary => precedence(&self.text).unwrap_or(CONDITIONAL),
            Kind::Unary => UNARY,
            _ => POSTFIX,
        }
    }

    fn write_all(&self, out: &mut Vec<u8>, [open, separator, close]: [&str; 3]) {
        put(out, open);
        for (index, child) in self.children.iter().enumerate() {
            put(out, if index > 0 { separator } else { "" });
            child.write(out, CONDITIONAL);
        }
        put(out, close);
    }

    fn write(&self, out: &mut Vec<u8>, tightness: u8) {
        let (rank, children) = (self.rank(), &self.children);
        put(out, if rank < tightness { "(" } else { "" });
        match self.kind {
            Kind::Literal | Kind::Name => put(out, &self.text),
            Kind::Rooted | Kind::Select => {
                children.iter().for_each(|base| base.write(out, POSTFIX));
                put(out, ".");
                put(out, &self.text);
            }
            Kind::Unary => {
                put(out, &self.text);
                let start = out.len();
                children[0].write(out, UNARY);
                // Touching a number, the minus would become part of it.
                if self.text == b"-"
                    && matches!(out[start..], [b'0'..=b'9', ..] | [b'.', b'0'..=b'9' | b'.', ..])
                {
                    out.insert(start, b' ');
                }
            }
            Kind::Binary | Kind::Elvis => {
                let right_to_left = self.kind == Kind::Elvis;
                children[0].write(out, rank + u8::from(right_to_left));
                put(out, &self.text);
                let bare_unary = rank == ELVIS && children[1].kind == Kind::Unary;
                children[1]
                    .write(out, if bare_unary { UNARY } else { rank + u8::from(!right_to_left) });
            }
            Kind::Conditional => {
                children[0].write(out, CONDITIONAL + 1);
                for (symbol, branch) in ["?", ":"].into_iter().zip(&children[1..]) {
                    put(out, symbol);
                    branch.write(out, CONDITIONAL);
                }
            }
            Kind::Subscript => {
                children[0].write(out, POSTFIX);
                put(out, "[");
                children[1].write(out, CONDITIONAL);
                put(out, "]");
            }
            Kind::Call | Kind::Group => {
                put(out, &self.text);
                self.write_all(out, ["(", ",", ")"]);
            }
            Kind::List => self.write_all(out, ["{", ",", "}"]),
            Kind::Ad => self.write_all(out, ["[", ";", "]"]),
            Kind::Attribute => {
                put(out, &self.text);
                self.write_all(out, ["=", "", ""]);
            }
            Kind::Program => self.write_all(out, ["", "", ""]),
        }
        put(out, if rank < tightness { ")" } else { "" });
    }
}
