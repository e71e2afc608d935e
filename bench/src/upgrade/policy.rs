//! Policies as people write them: clauses over a few attributes, with `?:` and sizes among them.

use fastrand::Rng;

const NUMBERS: [&str; 5] = ["Cpus", "Memory", "Disk", "Gpus", "Runs"];
const TRUTHS: [&str; 3] = ["HasA", "WantB", "IsC"];
const TEXTS: [&str; 2] = ["Site", "Owner"];
const STRINGS: [&str; 4] = ["\"Home\"", "\"away\"", "\"nobody\"", "\"\""];
const INTEGERS: [&str; 9] = ["0", "1", "2", "4", "8", "95", "100", "2048", "20000000000"];

pub struct Policies(pub Rng);

impl Policies {
    fn pick(&mut self, words: &[&str]) -> String {
        words[self.0.usize(..words.len())].into()
    }

    fn name(&mut self, names: &[&str]) -> String {
        self.pick(&["", "", "MY.", "TARGET.", "TARGET."]) + &self.pick(names)
    }

    fn number(&mut self, depth: u8) -> String {
        let Some(less) = depth.checked_sub(1) else { return self.name(&NUMBERS) };
        match self.0.u8(..16) {
            0..4 => self.name(&NUMBERS),
            4..8 => self.pick(&INTEGERS),
            8 => self.pick(&["2K", "10G", "1.5M", "0.5", "-1"]),
            9..12 => format!(
                "{} {} {}",
                self.number(less),
                self.pick(&["+", "-", "*", "/"]),
                self.number(less)
            ),
            12 => format!("({} ?: {})", self.name(&NUMBERS), self.number(less)),
            13..15 => format!("{} ?: {}", self.name(&NUMBERS), self.number(less)),
            _ => format!(
                "ifThenElse({}, {}, {})",
                self.truth(less),
                self.number(less),
                self.number(less)
            ),
        }
    }

    pub fn truth(&mut self, depth: u8) -> String {
        let Some(less) = depth.checked_sub(1) else { return self.name(&TRUTHS) };
        match self.0.u8(..32) {
            0..2 => self.name(&TRUTHS),
            2..10 => {
                let operator = self.pick(&["<", "<=", ">", ">=", "==", "=!="]);
                format!("{} {operator} {}", self.number(less), self.number(less))
            }
            10..13 => format!(
                "{} {} {}",
                self.name(&TEXTS),
                self.pick(&["==", "!=", "=?="]),
                self.pick(&STRINGS)
            ),
            13..22 => format!(
                "{} {} {}",
                self.truth(less),
                self.pick(&["&&", "&&", "||"]),
                self.truth(less)
            ),
            22..25 => format!("{}({})", self.pick(&["", "", "!"]), self.truth(less)),
            25 => format!("{} ?: {}", self.name(&TRUTHS), self.truth(less)),
            26 => format!("({} ?: {})", self.name(&TRUTHS), self.pick(&["true", "false"])),
            27 => format!("{} ? {} : {}", self.name(&TRUTHS), self.truth(less), self.truth(less)),
            28 => format!(
                "member({}, {{{}, {}}})",
                self.name(&TEXTS),
                self.pick(&STRINGS),
                self.pick(&STRINGS)
            ),
            29 => format!("isUndefined({})", self.name(&NUMBERS)),
            30 => format!("eval(\"{}\") > 1", self.name(&NUMBERS)),
            _ => self.pick(&["true", "true", "error", "undefined"]),
        }
    }

    /// An ad in the long form, with most of the attributes. One in `odd` has a value of any kind.
    pub fn attributes(&mut self, odd: u8) -> String {
        let kinds: [(&[&str], &[&str]); 3] =
            [(&NUMBERS, &INTEGERS), (&TRUTHS, &["true", "false"]), (&TEXTS, &STRINGS)];
        let mut ad = String::new();
        for (name, values) in
            kinds.iter().flat_map(|(names, values)| names.iter().map(move |name| (name, values)))
        {
            let value = match self.0.u8(..odd) {
                0 => self.pick(&[
                    "2.5",
                    "-3",
                    "true",
                    "\"7\"",
                    "error",
                    "{1}",
                    "4611686018427387904",
                ]),
                _ => self.pick(values),
            };
            ad.extend((self.0.u8(..5) > 0).then(|| format!("{name} = {value}\n")));
        }
        ad
    }
}
