//! A cause in plain words.

use super::Cause;
use crate::checks::Class;
use crate::repetition::Repetition;
use crate::syntax::{
    ANY_FUNCTION, ANY_OPERATOR, ANY_PROGRAM, Feature, Hole, Pattern, SORTS, Shape, written_name,
};

/// Sorts that are listed before the rest are left to the reproducers.
const MOST_SORTS: usize = 2;

fn hole_in_words(hole: &Hole) -> String {
    if hole.any {
        return "anything".into();
    }
    let mut words = Vec::from_iter(hole.exact.as_ref().map(|text| match hole.and_similar {
        true => format!("{text} or the like"),
        false => text.clone(),
    }));
    for kind in SORTS.chunk_by(|first, second| first.kind == second.kind) {
        let held: Vec<_> = kind.iter().filter(|sort| hole.sorts.contains(sort.name)).collect();
        match held.len() * 4 >= kind.len() * 3 {
            true => words.push(kind[0].kind.into()),
            false => words.extend(held.iter().map(|sort| sort.name.into())),
        }
    }
    words.sort_by_key(|word| {
        *word != hole.own && word != hole.kind() && Some(word) != hole.exact.as_ref()
    });
    let more = if words.len() > MOST_SORTS { "|…" } else { "" };
    words.truncate(MOST_SORTS);
    if words.is_empty() { hole.own.clone() } else { words.join("|") + more }
}

fn shape_in_words(shape: &Shape) -> String {
    let operands: Vec<_> = shape.operands.iter().map(hole_in_words).collect();
    let (kind, name) =
        (shape.construct.split(':').next().unwrap_or_default(), written_name(&shape.construct));
    match (kind, &operands[..]) {
        _ if shape.construct == ANY_FUNCTION => {
            format!("any function of ({})", operands.join(", "))
        }
        _ if shape.construct == ANY_OPERATOR => {
            format!("any operator on ({})", operands.join(", "))
        }
        ("call", _) => format!("{name}({})", operands.join(", ")),
        ("operator", [left, right]) => format!("({left}) {name} ({right})"),
        ("unary", [operand]) => format!("{name}({operand})"),
        ("literal", [own]) => format!("a literal ({own})"),
        ("attribute", [value]) => format!("{name} = ({value})"),
        ("reference", _) if name != kind => format!("the reference `{name}`"),
        ("select", [base]) => format!("({base}).name"),
        ("subscript", [base, index]) => format!("({base})[{index}]"),
        ("conditional", [test, then, other]) => format!("({test}) ? ({then}) : ({other})"),
        ("list", _) => format!("{{{}}}", operands.join(", ")),
        (ANY_PROGRAM, _) => "any program".into(),
        ("ad", _) => "an ad".into(),
        _ => format!("a {name}"),
    }
}

fn feature_in_words(feature: &Feature) -> String {
    let detail = if feature.detail.is_empty() {
        String::new()
    } else {
        format!(" ({})", feature.detail.replace('-', " "))
    };
    match (feature.construct.split_once(':'), feature.is_malformed()) {
        (Some((form @ ("json" | "xml"), _)), true) => format!("malformed {}", form.to_uppercase()),
        (Some((form @ ("json" | "xml"), name)), _) => {
            format!("{} with {}{detail}", form.to_uppercase(), name.replace('-', " "))
        }
        (Some(("token", "end")), true) => "text that ends early".into(),
        (Some(("token", kind)), true) => format!("text with a misplaced token ({kind})"),
        (_, true) => format!("a malformed {}", written_name(&feature.construct)),
        (None, _) if feature.construct == "escape" => format!("any {} escape", feature.detail),
        (Some(("literal", kind)), _) => format!("a literal {kind}{detail}"),
        _ => format!("{}{detail}", written_name(&feature.construct).replace('-', " ")),
    }
}

pub(super) fn in_words(pattern: &Pattern) -> String {
    match pattern {
        Pattern::Text(feature) | Pattern::Spelling(feature) => feature_in_words(feature),
        Pattern::Grouping(operator) => {
            format!("the precedence of `{}`", operator.trim_start_matches("unary:"))
        }
        Pattern::Expression(shape) => shape_in_words(shape),
        Pattern::Missing(feature) => feature.clone(),
        Pattern::Compound(compound) => format!("a use of a {compound} list or ad"),
        Pattern::Repetition(Repetition { is_nest: true, count }) => {
            format!("a nest of {count} levels")
        }
        Pattern::Repetition(Repetition { count, .. }) => {
            format!("a chain of {count} operators")
        }
        Pattern::Steps(verbs) => {
            format!("a script of {}", Vec::from_iter(verbs.iter().cloned()).join(", "))
        }
    }
}

impl Cause {
    pub fn pattern_in_words(&self) -> String {
        match &self.pattern {
            Pattern::Expression(shape) if self.on_cycle => {
                format!("a cycle through `{}`", written_name(&shape.construct))
            }
            pattern => in_words(pattern),
        }
    }

    /// What shows `side` to be at fault.
    pub fn why_at_fault(&self) -> &'static str {
        match self.symptom.class {
            Class::Unstable => "its answer comes from bad memory, or varies",
            Class::Crash | Class::Panic => "it crashes",
            Class::Leak => "it loses memory each time",
            Class::SelfCheck => "two of its own calls disagree",
            Class::Timeout => "it gives no answer",
            Class::Missing => "it refuses every use that the other engine answers",
            _ if self.is_corrected => {
                "libclassad is wrong here too, and this is not the confirmed answer"
            }
            _ if self.program.settings.cache => "its answer changes when the cache is on",
            _ if self.op.printed_form().is_some() => {
                "what it prints does not read back as the same value"
            }
            _ if self.pattern.is_malformed() => "it accepts malformed text",
            _ => "its answer changes when the same program is spelled otherwise",
        }
    }
}
