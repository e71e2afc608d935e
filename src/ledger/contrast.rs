//! Where two answers first differ, and what each has there.

use serde::{Deserialize, Serialize};

use crate::checks::Volatile;
use crate::model::canon::{self, Path, Tolerance, Value};
use crate::model::{Outcome, Program};
use crate::text::{clipped, printable};

/// A value that is longer than this is cut, or shown only in the part that differs.
const LONGEST_VALUE: usize = 44;
/// What is kept of the beginning that two long values share.
const SHARED_CHARACTERS: usize = 12;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contrast {
    /// Such as `a` or `left.b[1]`. It is empty for the answers as a whole.
    pub path: String,
    /// ClassAd text, or words such as `a syntax error`.
    pub values: [String; 2],
}

impl Contrast {
    pub fn of(program: &Program, outcomes: &[Outcome; 2]) -> Contrast {
        let answers = outcomes.each_ref().map(Outcome::value);
        let path = match &answers {
            [Some(left), Some(right)] => first_difference(program, left, right),
            [Some(Value::Ad(ad)), None] | [None, Some(Value::Ad(ad))] if ad.len() == 1 => {
                Path(vec![canon::Step::Name(ad[0].0.clone())])
            }
            _ => Path::default(),
        };
        let words_at = |path: &Path| {
            [0, 1].map(|side| match (&answers[side], &outcomes[side]) {
                (Some(answer), _) => path.find(answer).map_or("missing".into(), Value::to_string),
                (None, Outcome::Rejected) => "a syntax error".into(),
                (None, Outcome::Value(_)) => "a value that no ClassAd can hold".into(),
                (None, other) => other.describe(),
            })
        };
        // A short list says more as a whole than by the one element that differs.
        // So does an ad, where the two have different names.
        let is_in_both = answers.iter().flatten().all(|answer| path.find(answer).is_some());
        let mut outer =
            (usize::from(is_in_both)..path.0.len()).map(|depth| Path(path.0[..depth].into()));
        let is_short = |path: &Path| words_at(path).iter().all(|text| text.len() <= LONGEST_VALUE);
        let path = outer.find(is_short).unwrap_or(path.clone());
        Contrast { path: path.to_string(), values: shortened(words_at(&path)) }
    }
}

fn first_difference(program: &Program, left: &Value, right: &Value) -> Path {
    let volatile = Volatile::of(program, true);
    let mut all = [Tolerance::Rounding, Tolerance::Exact]
        .into_iter()
        .flat_map(|tolerance| canon::differences(left, right, tolerance));
    all.find(|each| !volatile.suppresses(each)).map(|first| first.path).unwrap_or_default()
}

/// Cuts both so that they still differ.
fn shortened(values: [String; 2]) -> [String; 2] {
    let shared = values[0].chars().zip(values[1].chars()).take_while(|(a, b)| a == b).count();
    let is_late = shared + SHARED_CHARACTERS > LONGEST_VALUE;
    let (skipped, mark) = if is_late { (shared - SHARED_CHARACTERS, "…") } else { (0, "") };
    values.map(|text| {
        let rest: String = mark.chars().chain(text.chars().skip(skipped)).collect();
        printable(clipped(rest, LONGEST_VALUE))
    })
}
