//! What is done with a program. docs/operations.md says what each operation answers.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::{Form, Phase};

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Display,
    IntoStaticStr,
    EnumString,
    VariantArray,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Op {
    #[default]
    Evaluate,
    Match,
    PrintNew,
    PrintLong,
    PrintJson,
    PrintXml,
    Flatten,
    References,
    Tree,
    Negotiate,
    Edit,
    Accessors,
    Assign,
    Stream,
    Inline,
    EvaluateCopy,
    EvaluateFlattened,
    EvaluateSignificant,
    // The relations. No engine is asked one: each is two requests, whose answers should be the same.
    SameFlattened,
    SameOptimised,
    SameCopied,
    SameRenamed,
    SameReordered,
    SameParenthesised,
}

/// What the programs of an operation hold.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Input {
    OneAd,
    /// Each sees the other as `TARGET`.
    MatchedAds,
    UnrelatedAds,
    Script,
}

/// One row of the table of operations.
struct Row {
    input: Input,
    /// The forms that its programs can be in. The first is the usual one.
    forms: &'static [Form],
    /// What an engine is asked first and second. Only a relation makes two requests.
    requests: [Op; 2],
    /// The operations beside `evaluate` that do a part of its work, the simplest first.
    builds_on: &'static [Op],
    /// The phase in its findings' signatures.
    phase: Phase,
    /// Its weight in a run of `--op all`, for each form that such a run uses.
    weight: usize,
}

impl Op {
    #[rustfmt::skip]
    fn row(self) -> Row {
        use Input::{MatchedAds, OneAd, Script, UnrelatedAds};
        use Op::*;
        const ANY: &[Form] = Form::VARIANTS;
        // A text in another form would first have to be printed, which is a change of its own.
        const NEW: &[Form] = &[Form::New];
        const LONG: &[Form] = &[Form::Long];
        // libclassad leaves it to its callers to split a file in the long form.
        const DELIMITED: &[Form] = &[Form::New, Form::Json, Form::Xml];
        const OPTIMISING: &[Op] = &[Flatten, Inline, EvaluateFlattened, Match, Negotiate, SameFlattened];
        let once = [self; 2];
        let row = |input, forms, requests, builds_on, phase, weight| Row { input, forms, requests, builds_on, phase, weight };
        match self {
            Evaluate =>            row(OneAd,        ANY,       once, &[],              Phase::Evaluate,   4),
            Match =>               row(MatchedAds,   ANY,       once, &[],              Phase::Match,      3),
            PrintNew | PrintLong | PrintJson | PrintXml
                     =>            row(OneAd,        ANY,       once, &[],              Phase::Print,      3),
            Flatten =>             row(OneAd,        ANY,       once, &[],              Phase::Flatten,    3),
            References =>          row(OneAd,        ANY,       once, &[],              Phase::References, 3),
            Tree =>                row(OneAd,        ANY,       once, &[],              Phase::Parse,      0),
            Negotiate =>           row(MatchedAds,   ANY,       once, &OPTIMISING[..4], Phase::Match,      3),
            Edit =>                row(Script,       NEW,       once, &[EvaluateCopy],  Phase::Edit,       4),
            Accessors =>           row(OneAd,        ANY,       once, &[],              Phase::Evaluate,   1),
            Assign =>              row(OneAd,        LONG,      once, &[],              Phase::Parse,      1),
            Stream =>              row(UnrelatedAds, DELIMITED, once, &[],              Phase::Parse,      1),
            Inline =>              row(OneAd,        ANY,       once, &[Flatten],       Phase::Flatten,    1),
            EvaluateCopy =>        row(OneAd,        ANY,       once, &[],              Phase::Evaluate,   1),
            EvaluateFlattened =>   row(OneAd,        ANY,       once, &[Flatten],       Phase::Flatten,    1),
            EvaluateSignificant => row(OneAd,        ANY,       once, &[],              Phase::Evaluate,   1),
            SameFlattened => row(OneAd,      ANY, [Evaluate, EvaluateFlattened], &[Flatten, EvaluateFlattened], Phase::Flatten,  1),
            SameOptimised => row(MatchedAds, ANY, [Match, Negotiate],            OPTIMISING,                    Phase::Match,    1),
            SameCopied =>    row(OneAd,      ANY, [Evaluate, EvaluateCopy],      &[EvaluateCopy],               Phase::Evaluate, 1),
            SameRenamed | SameReordered | SameParenthesised
                       =>    row(OneAd,      NEW, [Evaluate, Evaluate],          &[],                           Phase::Evaluate, 1),
        }
    }

    pub fn printing(form: Form) -> Op {
        match form {
            Form::New => Op::PrintNew,
            Form::Long => Op::PrintLong,
            Form::Json => Op::PrintJson,
            Form::Xml => Op::PrintXml,
        }
    }

    pub fn printed_form(self) -> Option<Form> {
        Form::VARIANTS.iter().copied().find(|&form| Op::printing(form) == self)
    }

    /// The forms that its programs can be in. The first is the usual one.
    pub fn forms(self) -> &'static [Form] {
        self.row().forms
    }

    pub fn has_two_ads(self) -> bool {
        matches!(self.row().input, Input::MatchedAds | Input::UnrelatedAds)
    }

    /// Whether each of its two ads sees the other as `TARGET`.
    pub fn is_a_match(self) -> bool {
        self.row().input == Input::MatchedAds
    }

    /// Whether its answer holds the attributes under `left` and `right`.
    pub fn answers_by_side(self) -> bool {
        matches!(self, Op::Match | Op::Stream)
    }

    pub fn flattens(self) -> bool {
        self.row().phase == Phase::Flatten || self.builds_on().contains(&Op::Flatten)
    }

    pub fn is_relation(self) -> bool {
        self.asked() != self
    }

    /// For a relation: what has been done to the program before the second request.
    pub fn change(self) -> Option<&'static str> {
        <&str>::from(self).strip_prefix("same-")
    }

    /// What an engine is asked, which for a relation is its first request.
    pub fn asked(self) -> Op {
        self.row().requests[0]
    }

    /// The same for a relation's second request.
    pub fn asked_second(self) -> Op {
        self.row().requests[1]
    }

    /// The operations beside `evaluate` that do a part of its work, and whose faults it therefore
    /// shows. The simplest come first.
    pub fn builds_on(self) -> &'static [Op] {
        self.row().builds_on
    }

    /// Whether it takes the programs of `simpler`, and shows that one's faults in them.
    pub fn extends(self, simpler: Op) -> bool {
        let builds_on_it = simpler == Op::Evaluate || self.builds_on().contains(&simpler);
        self != simpler && builds_on_it && self.row().input == simpler.row().input
    }

    pub fn phase(self) -> Phase {
        self.row().phase
    }

    /// How often a run of `--op all` draws it in this form.
    pub fn weight(self, form: Form) -> usize {
        // Every other operation builds on this one, and the small cases are mostly for it.
        const PLAIN_EVALUATION: usize = 10;
        if (self, form) == (Op::Evaluate, Form::New) { PLAIN_EVALUATION } else { self.row().weight }
    }
}

/// The calls that the operation `accessors` makes for each attribute.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr, VariantArray, Serialize, Deserialize,
)]
#[strum(serialize_all = "camelCase")]
#[serde(rename_all = "camelCase")]
pub enum Accessor {
    Any,
    Bool,
    Int32,
    Int64,
    NumberAsInt32,
    NumberAsInt64,
    NumberAsLong,
    NumberAsReal,
    Real,
    String,
    Truth,
}

impl Accessor {
    pub fn all() -> Vec<Accessor> {
        Accessor::VARIANTS.into()
    }
}
