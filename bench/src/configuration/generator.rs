//! Writes configuration, submit files and transforms, in all the spellings that HTCondor takes.
//!
//! Each macro `M0`, `M1`, … is a number, and uses only those before it and itself, so that the real tools
//! can evaluate every one. The macros `W0`, `W1`, … hold any text.

use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavour {
    Configuration,
    Submit,
    Transform,
}

const NUMBERS: usize = 6;
const TEXTS: usize = 3;
/// Each has another value in the two releases, or none in the newer.
const CHANGED: [&str; 8] = [
    "(3 ?: 1 > 8)",
    "2K",
    "1.5M",
    "(7 ?: 1 + 2)",
    "5 ?: 0 + 4",
    "int(\"4K\")",
    "eval(\"6 ?: 1 + 2\")",
    "(Unset ?: -2)",
];

pub struct Sample {
    /// The main file, and the one that it may include.
    pub texts: [String; 2],
    /// The places in which a changed expression could stand.
    pub places: usize,
}

pub const INCLUDED: &str = "included.inc";

/// The names whose values are numbers.
pub fn numbers(flavour: Flavour) -> Vec<String> {
    let policies = policies(flavour).iter().map(|name| name.replace('+', "MY."));
    (0..NUMBERS).map(|number| format!("M{number}")).chain(policies).collect()
}

fn policies(flavour: Flavour) -> &'static [&'static str] {
    match flavour {
        Flavour::Configuration => &["START", "RANK", "MAX_JOBS_RUNNING", "SYSTEM_PERIODIC_HOLD"],
        Flavour::Submit => &["requirements", "periodic_hold", "+Weight"],
        Flavour::Transform => &[],
    }
}

/// A text that takes in every macro.
pub fn probe(flavour: Flavour) -> String {
    let names = numbers(flavour).into_iter().chain((0..TEXTS).map(|number| format!("W{number}")));
    names.map(|name| format!("<$({name})>")).collect()
}

pub struct Generator {
    random: Rng,
    flavour: Flavour,
    /// Whether it also writes text, and the [`probe`] as the value of `All`.
    is_wild: bool,
    /// The place that gets a changed expression, and which.
    planted: Option<(usize, usize)>,
    places: usize,
    included: Option<String>,
}

impl Generator {
    pub fn wild(flavour: Flavour, seed: u64) -> Sample {
        Generator { is_wild: true, ..Generator::new(flavour, seed) }.sample()
    }

    /// The same seed gives the same sample but for what is planted.
    pub fn sound(flavour: Flavour, seed: u64, planted: Option<(usize, usize)>) -> Sample {
        Generator { planted, ..Generator::new(flavour, seed) }.sample()
    }

    fn new(flavour: Flavour, seed: u64) -> Generator {
        Generator {
            random: Rng::with_seed(seed),
            flavour,
            is_wild: false,
            planted: None,
            places: 0,
            included: None,
        }
    }

    fn pick(&mut self, words: &[&str]) -> String {
        words[self.random.usize(..words.len())].into()
    }

    fn one_in(&mut self, count: u8) -> bool {
        self.random.u8(..count) == 0
    }

    /// A number of the first `defined` macros.
    fn operand(&mut self, defined: usize) -> String {
        let name =
            format!("{}{}", self.pick(&["M", "M", "m"]), self.random.usize(..defined.max(1)));
        let constant = self.random.u8(..10);
        let sound = match self.random.u8(..if defined == 0 { 4 } else { 14 }) {
            0 | 1 => constant.to_string(),
            2 => format!("(Unset ?: {constant})"),
            3 => format!("$({}:{constant})", self.pick(&["UNSET", "EMPTY"])),
            4..9 => format!("$({name})"),
            9 => format!("($({name}))"),
            10 => format!("$INT({name})"),
            11 => format!("$({name}:{constant})"),
            12 => format!("$(UNSET:$({name}))"),
            _ if self.flavour == Flavour::Configuration => {
                self.pick(&["$(MINUTE)", "$(NEGOTIATOR_INTERVAL)", "$($(WHICH))"])
            }
            _ => "$($(WHICH))".into(),
        };
        self.places += 1;
        match self.planted.filter(|(place, _)| place + 1 == self.places) {
            Some((_, which)) => CHANGED[which % CHANGED.len()].into(),
            None => sound,
        }
    }

    /// A space, or the end of a line that goes on.
    fn gap(&mut self) -> String {
        match self.random.u8(..12) {
            0 => self.pick(&[" \\\n   ", "\\\n", " \\  \n\t", " \\\n# a note \\\n  ", "\t"]),
            _ => " ".into(),
        }
    }

    fn expression(&mut self, defined: usize) -> String {
        let mut text = self.operand(defined);
        for _ in 0..self.random.u8(..3) {
            text += &(self.gap()
                + &self.pick(&["+", "-", "+", ">", "==", "&&"])
                + " "
                + &self.operand(defined));
        }
        text
    }

    fn text(&mut self, own: usize) -> String {
        let piece = |this: &mut Generator| {
            let (word, number) = (
                format!("W{}", this.random.usize(..=own)),
                format!("M{}", this.random.usize(..NUMBERS)),
            );
            match this.random.u8(..12) {
                0..3 => this.pick(&[
                    "a", "b/c.d", "x=y", "#", ":", "(", ")", "$", "@", "[z]", ",", "if", "5%",
                ]),
                3..5 => format!("$({word})"),
                5 => format!(
                    "$({word}:{})",
                    this.pick(&["", "d", "d e", "f(g)", "a,b", "a+b", "$(M0)", "/p/q"])
                ),
                6 => this.pick(&[
                    "$(UNSET)",
                    "$(MAX_SHADOW_EXCEPTIONS)",
                    "$(a != 3)",
                    "$(DOLLAR)",
                    "$(DOLLAR)(M0)",
                    "$(EMPTY)",
                    "$( M0 )",
                    "$(M0",
                    "$ (M0)",
                ]),
                7 => format!("${}({number})", this.pick(&["INT", "REAL", "INT"])),
                8 => this.pick(&["$CHOICE(1,p,q,r)", "$INT(2+3)", "$REAL(1.5)", "$STRING(WHICH)"]),
                9 => this.pick(&["$$(Memory)", "$$([1 + 2])", "$$(Disk:5)"]),
                _ => this.gap(),
            }
        };
        (0..self.random.u8(..4)).map(|_| piece(self)).collect()
    }

    fn assignment(&mut self, name: &str, value: &str) -> String {
        if self.flavour == Flavour::Configuration && self.one_in(8) {
            return format!(
                "{name} @=end\n  {value}\n{}@end\n",
                self.pick(&["", "", "# a note\n", "\n"])
            );
        }
        // HTCondor appends the last character of a comment that ends a continued line.
        let end = self.pick(&["\n", "\n", "\n", "\n", "  \n", " \\\n\n", " + \\\n# ends in 1\n"]);
        format!(
            "{}{name}{}{value}{end}",
            self.pick(&["", "", "  ", "\t"]),
            self.pick(&[" = ", " = ", "=", "\t=  "])
        )
    }

    fn definition(&mut self) -> String {
        let is_configuration = self.flavour == Flavour::Configuration;
        let prefix = if is_configuration && self.one_in(5) {
            self.pick(&["STARTD.", "TOOL."])
        } else {
            String::new()
        };
        if self.is_wild && self.one_in(2) {
            let own = self.random.usize(..TEXTS);
            let value = self.text(own);
            return self.assignment(&format!("{prefix}W{own}"), &value);
        }
        let own = self.random.usize(1..NUMBERS);
        let value = if self.one_in(4) {
            format!("$(M{own}) + {}", self.expression(own))
        } else {
            self.expression(own)
        };
        let name = format!("{prefix}{}{own}", self.pick(&["M", "M", "m"]));
        self.assignment(&name, &value)
    }

    fn condition(&mut self) -> String {
        self.pick(&[
            "true",
            "false",
            "defined M1",
            "defined UNSET",
            "! defined UNSET",
            "defined EMPTY",
            "$(YES)",
            "! $(YES)",
            "0",
            "version >= 8.0",
            "version < 10.0",
            "version >= 24.0",
            "$(UNSET:0)",
            "defined $(WHICH)",
        ])
    }

    fn lines(&mut self, depth: u8) -> String {
        (0..self.random.u8(1..4)).map(|_| self.line(depth)).collect()
    }

    fn line(&mut self, depth: u8) -> String {
        let is_configuration = self.flavour == Flavour::Configuration;
        match self.random.u8(..14) {
            0 | 1 if depth > 0 => {
                let mut block = format!("if {}\n{}", self.condition(), self.lines(depth - 1));
                block.extend(
                    self.one_in(3).then(|| format!("elif {}\n{}", self.condition(), self.lines(0))),
                );
                block.extend(self.one_in(2).then(|| format!("else\n{}", self.lines(0))));
                block + "endif\n"
            }
            2 if depth > 0 && self.included.is_none() && self.flavour != Flavour::Transform => {
                self.included = Some(self.lines(0));
                format!("include{}{INCLUDED}\n", self.pick(&[" : ", ":"]))
            }
            3 => self.pick(&["\n", "# M1 = 2K\n", "  # a note\n"]),
            4 if is_configuration => self.pick(&[
                "[section]\n",
                "use POLICY : Always_Run_Jobs\n",
                "use ROLE : Execute\n",
            ]),
            _ => self.definition(),
        }
    }

    fn sample(mut self) -> Sample {
        let mut main = String::from("EMPTY =\nYES = true\nWHICH = M0\n");
        for own in 0..NUMBERS {
            let value = self.expression(own);
            main += &self.assignment(&format!("M{own}"), &value);
        }
        main += &(self.lines(2) + &self.lines(1));
        for name in policies(self.flavour) {
            let value = self.expression(NUMBERS);
            main += &match name.starts_with('+') {
                true => format!("{name} = {value}\n"),
                false => self.assignment(name, &value),
            };
        }
        let probe = probe(self.flavour);
        match self.flavour {
            Flavour::Configuration => main.extend(self.is_wild.then(|| format!("All = {probe}\n"))),
            Flavour::Submit => {
                main.extend(self.is_wild.then(|| format!("+All = \"{probe}\"\n")));
                main += &format!(
                    "executable = /bin/true\nrequest_memory = 2G\n{}\n",
                    self.pick(&["queue", "queue 1", "Queue"])
                );
            }
            Flavour::Transform => main += &format!("SET All \"{probe}\"\n"),
        }
        let end = if self.one_in(8) { "\r\n" } else { "\n" };
        Sample {
            texts: [main, self.included.unwrap_or_default()].map(|text| text.replace('\n', end)),
            places: self.places,
        }
    }
}
