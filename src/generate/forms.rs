//! Ads in the long form, JSON and XML.

use bstr::ByteSlice;

use super::Generator;
use super::choices::Type::{self, *};

const JSON_NUMBERS: [&str; 12] = [
    "0",
    "-0",
    "7",
    "-12",
    "1.5",
    "-0.0",
    "1e2",
    "2.5E-3",
    "9223372036854775807",
    "-9223372036854775808",
    "0.1",
    "1E400",
];
const JSON_PIECES: [&str; 17] = [
    "a",
    "b c",
    "é",
    "/",
    "\\/",
    "\\\"",
    "\\\\",
    "\\n",
    "\\t",
    "\\b",
    "\\f",
    "\\r",
    "\\u0041",
    "\\u001f",
    "\\u007F",
    "\\u006a",
    "/Expr(1)/",
];
const ODD_JSON: [&str; 14] = [
    "\"\\u00e9\"",
    "\"\\ud83d\\ude00\"",
    "\"\\u0000\"",
    "99999999999999999999",
    "TRUE",
    "Null",
    "\"a\" \"b\"",
    "01",
    "1.",
    "[1,]",
    "{,\"a\":1,,}",
    "/* c */ 1",
    "\"\\q\"",
    "undefined",
];
const XML_PIECES: [&str; 12] =
    ["a", "b c", " ", "é", "&amp;", "&lt;", "&gt;", "\"", "'", "\\\\", "\\n", "\\101"];
const ODD_XML: [&str; 23] = [
    "<i>+1</i>",
    "<at> -2003</at>",
    "<b v=\"\\164\"/>",
    "<s>&quot;</s>",
    "<s>&apos;</s>",
    "<s>&#65;</s>",
    "<s><![CDATA[<]]></s>",
    "<s/>",
    "<!-- c --><un/>",
    "<i>1x</i>",
    "<i>x</i>",
    "<i> 1 </i>",
    "<i></i>",
    "<r>x</r>",
    "<b v=\"true\"/>",
    "<b/>",
    "<b w=\"t\"/>",
    "<b v=\"x\"/>",
    "<b v='t'/>",
    "<un></un>",
    "<e>1 2</e>",
    "<c/>",
    "<q>1</q>",
];

impl Generator<'_> {
    /// The text of an expression, taken back out of the output.
    fn taken(&mut self, kind: Type) -> Vec<u8> {
        let start = self.out.len();
        self.expression(kind, self.swarm.depth.min(2), 0);
        self.out.split_off(start)
    }

    /// Attributes with different names, so that they make no cycles.
    fn each_attribute(&mut self, mut write: impl FnMut(&mut Self, usize, &'static str)) {
        let (count, outer) =
            (self.below(4) + usize::from(self.nesting == 0), std::mem::take(&mut self.visible));
        self.nesting += 1;
        for index in 0..count {
            let name = self.attribute_name();
            let repeated = self.visible.iter().any(|(used, _)| *used == name);
            write(self, index, if repeated { ["g", "h", "i", "j"][index] } else { name });
        }
        self.nesting -= 1;
        self.visible = outer;
    }

    pub fn long_ad(&mut self) {
        for ad in 0..=usize::from(self.op.has_two_ads()) {
            self.put(if ad > 0 { "\n" } else { "" });
            self.each_attribute(|this, _, name| {
                let odd = this.chance(this.swarm.odd_spacing);
                this.put_any(if odd { &["", " ", "\t", "# c\n"] } else { &[""] });
                this.word(name.trim_matches('\''));
                this.put_any(if odd { &["=", "  =  ", "\t=\t", " b = "] } else { &[" = "] });
                this.defining(name, Any, |this, kind| match this.below(8) {
                    0..4 if matches!(kind, Int | Real | Bool | Text) => this.literal(kind),
                    4 => this.put_any(&[
                        "\"c:\\dir\\\"",
                        "\"a\\\"b\"",
                        "\"a\\\\\"",
                        "\"a\" \"b\"",
                        "1 2",
                        "1;",
                        "3000 = None",
                    ]),
                    _ => this.expression(kind, this.swarm.depth, 0),
                });
                this.put_any(if odd { &["\r\n", " \n", " // c\n"] } else { &["\n"] });
            });
        }
        self.maybe_damage();
    }

    fn maybe_damage(&mut self) {
        if self.chance(self.swarm.near_misses.saturating_mul(4)) {
            self.damage();
        }
    }

    fn one_or_two(&mut self, ad: fn(&mut Self)) {
        ad(self);
        if self.op.has_two_ads() {
            self.put("\n\n");
            ad(self);
        }
        self.maybe_damage();
    }

    pub fn json_program(&mut self) {
        self.one_or_two(Self::json_ad);
    }

    pub fn xml_program(&mut self) {
        self.one_or_two(Self::xml_ad);
    }

    fn json_ad(&mut self) {
        self.put("{");
        self.each_attribute(|this, index, name| {
            this.put_any(if index > 0 { &[",\"", ",\n  \""] } else { &["\"", " \""] });
            this.word(name.trim_matches('\''));
            this.put_any(&["\":", "\": "]);
            this.defining(name, Any, Self::json_value);
        });
        self.put("}");
    }

    /// Writes up to three elements of a nested list.
    fn elements(&mut self, separator: &str, value: fn(&mut Self, Type)) {
        self.nesting += 1;
        for index in 0..self.below(4) {
            self.put(if index > 0 { separator } else { "" });
            let kind = self.settle(Any);
            value(self, kind);
        }
        self.nesting -= 1;
    }

    fn json_value(&mut self, kind: Type) {
        match kind {
            _ if self.chance(self.swarm.near_misses.saturating_mul(2)) => self.put_any(&ODD_JSON),
            _ if self.chance(12) => self.put("null"),
            Int | Real if self.chance(180) => self.put_any(&JSON_NUMBERS),
            Bool if self.chance(150) => self.put_any(&["true", "false"]),
            Text if self.chance(180) => {
                self.put("\"");
                self.put_some(3, &JSON_PIECES);
                self.put("\"");
            }
            Ad if self.nesting < 4 => self.json_ad(),
            List | Numbers | Strings | Ads if self.nesting < 4 => {
                self.put("[");
                self.elements(",", Self::json_value);
                self.put("]");
            }
            _ => {
                let text = self.taken(kind).replace("\\", "\\\\").replace("\"", "\\\"");
                self.put("\"\\/");
                self.word("Expr");
                self.put("(");
                self.out.extend(text);
                self.put(")\\/\"");
            }
        }
    }

    fn xml_ad(&mut self) {
        self.put("<c>");
        self.each_attribute(|this, _, name| {
            this.put_any(&["<a n=\"", "\n  <a n=\""]);
            this.word(name.trim_matches('\''));
            this.put("\">");
            this.defining(name, Any, Self::xml_value);
            this.put("</a>");
        });
        self.put("</c>");
    }

    fn tagged(&mut self, tag: &str, content: impl FnOnce(&mut Self)) {
        self.out.extend(format!("<{tag}>").bytes());
        content(self);
        self.out.extend(format!("</{tag}>").bytes());
    }

    fn xml_value(&mut self, kind: Type) {
        match kind {
            _ if self.chance(self.swarm.near_misses.saturating_mul(2)) => self.put_any(&ODD_XML),
            _ if self.chance(16) => self.put_any(&["<un/>", "<er/>"]),
            Int if self.chance(180) => self.tagged("i", |this| this.literal(Int)),
            Real if self.chance(60) => {
                self.tagged("r", |this| this.put_any(&["INF", "-INF", "NaN", "1.5E+00", "-0.0"]))
            }
            Real if self.chance(180) => self.tagged("r", |this| this.text(Numeral)),
            Bool if self.chance(150) => {
                self.put_any(&["<b v=\"t\"/>", "<b v=\"f\"/>", "<b v=\"T\"/>"])
            }
            Text if self.chance(180) => self.tagged("s", |this| this.put_some(3, &XML_PIECES)),
            Abs if self.chance(180) => self.tagged("at", Self::absolute_text),
            Rel if self.chance(180) => self.tagged("rt", Self::relative_text),
            Ad if self.nesting < 4 => self.xml_ad(),
            List | Numbers | Strings | Ads if self.nesting < 4 => {
                self.tagged("l", |this| this.elements("", Self::xml_value))
            }
            _ => {
                let text = self
                    .taken(kind)
                    .replace("&", "&amp;")
                    .replace("<", "&lt;")
                    .replace(">", "&gt;");
                self.tagged("e", |this| this.out.extend(text));
            }
        }
    }
}
