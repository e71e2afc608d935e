//! Literals of every form, boundary values and near misses included.

use super::Generator;
use super::choices::Type;

pub const BOUNDARY_INTEGERS: [&str; 24] = [
    "0",
    "-1",
    "63",
    "64",
    "65",
    "255",
    "86400",
    "-86400",
    "2147483647",
    "2147483648",
    "-2147483648",
    "-2147483649",
    "4294967295",
    "4294967296",
    "4294967297",
    "9007199254740993",
    "99999999999",
    "9223372036854775807",
    "-9223372036854775807",
    "-9223372036854775808",
    "9223372036854775808",
    "-010",
    "-0",
    "-0x10",
];
/// Where a width, a precision or a unit of time ends.
const BOUNDARIES: [i64; 14] =
    [0, 32, 60, 64, 128, 256, 3600, 86400, 1 << 16, 1 << 31, 1 << 32, 1 << 53, 1 << 62, i64::MAX];
/// They differ only in the bit that is the case of a letter.
const TWINS: [[&str; 2]; 6] =
    [["é", "É"], ["Ä", "ä"], ["\\351", "\\311"], ["z", "Z"], ["@", "`"], ["[", "{"]];
pub const BOUNDARY_REALS: [&str; 29] = [
    "0.0",
    "-0.0",
    "0.5",
    "-0.5",
    "1.5",
    "2.5",
    "-2.5",
    ".1",
    ".9",
    "-.0",
    "-.9",
    "00.5",
    "09e1",
    "1E+2",
    "1e-9",
    "1e-5",
    "1e15",
    "1e16",
    "1e17",
    "2147483648.5",
    "9.223372036854776e18",
    "1e308",
    "-1e308",
    "1.7976931348623157e308",
    "2.2250738585072014e-308",
    "4.9e-324",
    "1e999",
    "-1e999",
    "real(\"nan\")",
];
/// Most of these are rejected by most releases.
pub const NEAR_MISSES: [&str; 30] = [
    "1.", "1.e3", "1e", "1e+", "010", "08", "-08", "00", "0x10", "0x", "0x1.8", "2K", "1M", "3g",
    "1.5B", "4T", "1_000", "1.2.3", "..5", "\"\\0\"", "\"a", "'a", "''", "$x", "", "{1,}", "f(1,)",
    "[;]", "x?:-y", "(1",
];
const WORDS: [&str; 17] = [
    "a", "b", "ab", "abc", "A", "Ab", "x", "foo", "slot1", "LINUX", "true", "False", "1", "10",
    "_", "é", "É",
];
pub const ODD_PIECES: [&str; 26] = [
    " ", ",", "\\\"", "\\\\", "'", "\\'", "\\n", "\\t", "\\r", "\\a", "\\b", "\\f", "\\v", "\\?",
    "\\q", "\\1", "\\47", "\\101", "\\177", "\\200", "\\377", "\\400", "\" \"", "<&>", "/", "%",
];
pub const NUMERALS: [&str; 26] = [
    "0",
    "1",
    "7",
    "12",
    "-3",
    "+4",
    "2.5",
    "-0.5",
    ".5",
    "5.",
    "1e3",
    "1e",
    "1e400",
    " 8",
    "9x",
    "0x1f",
    "0x1p3",
    "0x",
    "010",
    "inf",
    "-INF",
    "nan",
    "infinity",
    "1-2",
    "9007199254740993",
    "4294967297",
];
const PATTERNS: [&str; 36] = [
    "a", "b", "A", "ab", ".", "a*", "b+", "a?", ".*", "^", "$", "(a)", "(b)?", "(a|b)", "([a-z]+)",
    "[^,]", "\\\\d+", "\\\\w", "\\\\s", "\\\\b", "|", "(?i)", "(?=b)", "(?<!a)", "a{2}", "a+?",
    "(?<n>.)", "\\\\1", " ", "#", "\\\\.", "\\200", "\\\\K", "(", "[", "*",
];
const DIRECTIVES: [&str; 44] = [
    "a", "A", "b", "B", "c", "C", "d", "D", "e", "F", "g", "G", "h", "H", "I", "j", "k", "l", "m",
    "M", "n", "p", "P", "r", "R", "s", "S", "t", "T", "u", "U", "V", "w", "W", "x", "X", "y", "Y",
    "z", "Z", "%", "Q", "+", "",
];
const SECONDS: [&str; 16] = [
    "0",
    "1",
    "59",
    "61",
    "3600",
    "3661",
    "86399",
    "90061",
    "-1",
    "-3661",
    "951782400",
    "1690000000",
    "1700000000",
    "1678608000",
    "1699167600",
    "-1060000000",
];

impl Generator<'_> {
    pub fn literal(&mut self, wanted: Type) {
        if self.chance(self.swarm.near_misses) {
            return self.put_any(&NEAR_MISSES);
        }
        match wanted {
            Type::Bool => {
                let word = self.pick(&["true", "false"]);
                self.word(word);
            }
            Type::Int | Type::Small | Type::Seconds if self.chance(self.swarm.boundaries) => {
                self.boundary_integer();
            }
            Type::Small => self.put_any(&["0", "1", "2", "1", "2", "3", "-1", "-2"]),
            Type::Seconds if self.chance(128) => self.put_any(&SECONDS),
            Type::Seconds => {
                let seconds = self.draw(|bytes| bytes.arbitrary::<i32>());
                self.put_number(seconds.into());
            }
            Type::Int => {
                let (size, offset) = self.weighted(&[(6, (10, 0)), (2, (20, -10)), (1, (256, 0))]);
                let value = self.below(size) as i64 + offset;
                self.put_number(value);
            }
            Type::Real if self.chance(self.swarm.boundaries) => self.put_any(&BOUNDARY_REALS),
            Type::Real => {
                let (whole, fraction) = (
                    self.below(30) as i64 - 8,
                    self.pick(&[".0", ".5", ".25", ".1", ".75", ".3e1", "e2"]),
                );
                self.put_number(whole);
                self.put(fraction);
            }
            Type::Abs => self.time_literal("absTime", Self::absolute_text),
            Type::Rel => self.time_literal("relTime", Self::relative_text),
            _ => {
                self.put("\"");
                self.text(wanted);
                self.put("\"");
            }
        }
    }

    fn boundary_integer(&mut self) {
        if self.chance(160) {
            return self.put_any(&BOUNDARY_INTEGERS);
        }
        let near = self.near_a_boundary();
        self.put_number(near);
    }

    fn near_a_boundary(&mut self) -> i64 {
        let boundary = self.pick(&BOUNDARIES).saturating_add(self.below(5) as i64 - 2);
        if self.chance(80) { -boundary } else { boundary }
    }

    /// Two literals that are nearly equal, as only a careful comparison can tell.
    pub fn near_pair(&mut self, wanted: Type) -> Option<[String; 2]> {
        Some(match wanted {
            Type::Int | Type::Number => {
                let first = self.near_a_boundary();
                let (second, point) = (
                    first.saturating_add(self.below(3) as i64 - 1),
                    wanted == Type::Number && self.chance(40),
                );
                [first.to_string(), format!("{second}{}", if point { ".0" } else { "" })]
            }
            Type::Text => {
                let (start, twins) = (self.pick(&["", "a", "B"]), self.pick(&TWINS));
                twins.map(|end| format!("\"{start}{end}\""))
            }
            _ => return None,
        })
    }

    fn time_literal(&mut self, function: &str, text: fn(&mut Self)) {
        self.word(function);
        self.put("(");
        // `relTime("…")` is a real, so most relative times are made from numbers.
        if self.chance(if function == "absTime" { 150 } else { 50 }) {
            self.put("\"");
            text(self);
            if self.chance(self.swarm.near_misses.saturating_mul(4)) {
                self.put_any(&["1", "x", ".5", ":", " ", "-"]);
            }
            self.put("\"");
        } else {
            let kind = self.pick(&[Type::Seconds, Type::Seconds, Type::Real]);
            self.literal(kind);
        }
        self.put(")");
    }

    pub fn absolute_text(&mut self) {
        self.put_any(&[
            "2023", "2023", "2003", "1970", "1969", "2000", "2038", "1900", "1883", "2100", "0001",
            "9999",
        ]);
        let fields: [(&str, &[&str]); 5] = [
            ("-", &["01", "02", "03", "07", "10", "11", "12", "00", "13"]),
            ("-", &["01", "05", "12", "26", "29", "31", "00", "99"]),
            ("T", &["00", "01", "02", "03", "12", "23", "24"]),
            (":", &["00", "30", "59", "60"]),
            (":", &["00", "07", "59", "61"]),
        ];
        let (count, usual) = (self.pick(&[5, 5, 5, 4, 3, 2, 2, 1, 0]), self.chance(200));
        for (separator, values) in &fields[..count] {
            if usual {
                self.put(separator)
            } else {
                self.put_any(&["", "", " ", "/", "x"])
            }
            self.put_any(values);
        }
        self.put_any(&["", "", "", "Z", "z", "+01:00", "-06:00", "+0530", "-0030", "+00:00"]);
    }

    pub fn relative_text(&mut self) {
        self.put_any(&["", "", "", "-", " -"]);
        let first = self.below(4);
        for marks in [["+", "d", "D "], [":", "h", " H"], [":", "m", "M"]].iter().skip(first) {
            self.put_any(&["1", "02", "0", "59", "100", "", "30000"]);
            self.put_any(marks);
        }
        self.put_any(&["00", "5", "30", "2.5", ".25", "7s", "61 S", "", "9999999999"]);
    }

    fn items(&mut self, items: &[&str], separators: &[&str]) {
        for index in 0..self.below(5) {
            if index > 0 || self.chance(20) {
                self.put_any(separators);
            }
            self.put_any(items);
        }
        if self.chance(20) {
            self.put_any(separators);
        }
    }

    /// A class of characters has two ends, which no table of ours would all guess.
    fn any_character(&mut self) {
        let byte = self.byte().max(1);
        match (self.below(3), byte) {
            (0, b' '..=b'~') => self.out.extend([b'\\', byte]),
            (1, b' '..=b'~') if !b"\"\\".contains(&byte) => self.out.push(byte),
            _ => self.put(&format!("\\{byte:o}")),
        }
    }

    /// What stands between a string's quotes.
    pub fn text(&mut self, wanted: Type) {
        const SEPARATORS: [&str; 10] = [",", ",", ",", ", ", " ", ",,", " ,", ";", "\\t", "\\n"];
        match wanted {
            Type::Numeral => self.put_any(&NUMERALS),
            Type::Pattern => {
                self.put_any(&PATTERNS[..PATTERNS.len() - 3]);
                self.put_some(2, &PATTERNS);
            }
            Type::Options => {
                self.put_some(3, &["i", "m", "s", "x", "f", "g", "g", "I", "M", "S", "X", "G", "q"])
            }
            Type::Template => self.put_some(
                3,
                &["-", "x", "\\\\0", "\\\\0", "\\\\1", "\\\\2", "\\\\9", "\\\\", "$1"],
            ),
            Type::Items => self.items(&WORDS, &SEPARATORS),
            Type::NumberItems if self.chance(180) => self.items(&NUMERALS[..8], &SEPARATORS[..7]),
            Type::NumberItems => self.items(&NUMERALS, &SEPARATORS),
            Type::Delimiters => self.put_some(3, &[",", ",", " ", ";", "\\t", "a", "."]),
            Type::Version => self.items(
                &["0", "1", "2", "9", "10", "00", "01", "010", "23", "a"],
                &[".", ".", "", "-"],
            ),
            Type::Format => {
                for _ in 0..=self.below(3) {
                    self.put_any(&["%", "%", " %", "-%"]);
                    if self.chance(50) {
                        self.put_some(2, &["-", "_", "0", "^", "#"]);
                        self.put_any(&["", "", "1", "5", "12", "E", "O", "4O"]);
                    }
                    self.put_any(&DIRECTIVES);
                }
            }
            Type::Arguments => self.items(
                &["a", "-x", "'b c'", "''", "d''e", "'f''g'", "\\\"h\\\"", "a", "1", "'"],
                &[" ", " ", "  ", "\\t", "\\n", ""],
            ),
            Type::OldEnvironment | Type::Environment => {
                let old = wanted == Type::OldEnvironment;
                self.put_any(if old { &["", "", "", "", "|", ";", "^", " "] } else { &[""] });
                let entries = [
                    "A=1", "b=2", "A=x", "P=/a:/b", "c=", "'d=x y'", "e=f=g", "B=3", "$$(x)", "=1",
                ];
                self.items(
                    &entries,
                    if old { &[";", ";", ";", "|", "; ", "\\n"] } else { &[" ", " ", "\\t"] },
                );
            }
            Type::Comparison => self
                .put_any(&["<", "<=", "==", "!=", ">", ">=", "is", "isnt", "<", "==", "=?=", "IS"]),
            Type::Address => self.items(&WORDS, &["@"]),
            _ => {
                self.put_some(2, &WORDS);
                if self.chance(self.swarm.boundaries) {
                    self.put_some(3, &ODD_PIECES);
                    if self.chance(64) {
                        self.any_character();
                    }
                    self.put_some(1, &WORDS);
                }
            }
        }
    }
}
