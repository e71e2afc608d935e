//! What each function takes and gives. A test holds the names to the engine's.

use std::borrow::Cow;
use std::sync::LazyLock;

use super::choices::Type::{self, *};
use super::{FeatureSet, Generator};

/// The name, the result, how many arguments it needs, and the types of all that it takes.
pub type Function = (&'static str, Type, usize, &'static [Type]);

#[rustfmt::skip]
pub const FUNCTIONS: &[Function] = &[
    ("isUndefined", Bool, 1, &[Any]), ("isError", Bool, 1, &[Any]), ("isString", Bool, 1, &[Any]),
    ("isInteger", Bool, 1, &[Any]), ("isReal", Bool, 1, &[Any]), ("isList", Bool, 1, &[Any]),
    ("isClassAd", Bool, 1, &[Any]), ("isBoolean", Bool, 1, &[Any]), ("isAbsTime", Bool, 1, &[Any]),
    ("isRelTime", Bool, 1, &[Any]),
    ("int", Int, 1, &[Number]), ("int", Int, 1, &[Numeral]), ("int", Int, 1, &[Scalar]),
    ("real", Real, 1, &[Number]), ("real", Real, 1, &[Numeral]), ("real", Real, 1, &[Scalar]),
    ("string", Text, 1, &[Any]), ("string", Text, 1, &[List]), ("bool", Bool, 1, &[Scalar]),
    ("ifThenElse", Any, 3, &[Bool, Any, Any]), ("eval", Any, 1, &[Code]), ("eval", Any, 1, &[Any]),
    ("debug", Any, 1, &[Any]), ("unparse", Text, 1, &[Reference]),
    ("unresolved", Text, 1, &[Reference]), ("unresolved", Bool, 2, &[Reference, Pattern]),
    ("evalInEachContext", List, 2, &[Any, Ads]), ("evalInEachContext", Numbers, 2, &[Number, Ads]),
    ("countMatches", Int, 2, &[Bool, Ads]),

    ("floor", Int, 1, &[Number]), ("ceiling", Int, 1, &[Number]), ("ceil", Int, 1, &[Real]),
    ("round", Int, 1, &[Number]), ("pow", Int, 2, &[Int, Small]), ("pow", Real, 2, &[Number, Number]),
    ("quantize", Int, 2, &[Int, Int]), ("quantize", Real, 2, &[Number, Number]),
    ("quantize", Int, 2, &[Number, Numbers]), ("random", Int, 0, &[Number]),
    ("sum", Int, 1, &[Numbers]), ("avg", Real, 1, &[Numbers]), ("min", Int, 1, &[Numbers]),
    ("max", Real, 1, &[Numbers]), ("size", Int, 1, &[List]), ("size", Int, 1, &[Text]), ("size", Int, 1, &[Ad]),
    ("member", Bool, 2, &[Number, Numbers]), ("member", Bool, 2, &[Scalar, List]),
    ("identicalMember", Bool, 2, &[Scalar, List]),
    ("anyCompare", Bool, 3, &[Comparison, Numbers, Number]), ("anyCompare", Bool, 3, &[Comparison, Strings, Text]),
    ("allCompare", Bool, 3, &[Comparison, Numbers, Number]),

    ("strcat", Text, 0, &[Text, Scalar, Any]), ("join", Text, 1, &[Delimiters, Scalar, Scalar, Any]),
    ("join", Text, 2, &[Delimiters, List]), ("join", Text, 1, &[List]),
    ("substr", Text, 2, &[Items, Small, Small]), ("toUpper", Text, 1, &[Scalar]), ("toLower", Text, 1, &[Text]),
    ("strcmp", Int, 2, &[Text, Scalar]), ("stricmp", Int, 2, &[Text, Text]),
    ("versioncmp", Int, 2, &[Version, Version]), ("versionLT", Bool, 2, &[Version, Version]),
    ("versionLE", Bool, 2, &[Version, Version]), ("versionGT", Bool, 2, &[Version, Version]),
    ("versionGE", Bool, 2, &[Version, Version]), ("versionEQ", Bool, 2, &[Version, Version]),
    ("version_in_range", Bool, 3, &[Version, Version, Version]),
    ("split", Strings, 1, &[Items, Delimiters]), ("splitUserName", Strings, 1, &[Address]),
    ("splitSlotName", Strings, 1, &[Address]),

    ("regexp", Bool, 2, &[Pattern, Items, Options]), ("regexpMember", Bool, 2, &[Pattern, Strings, Options]),
    ("regexps", Text, 3, &[Pattern, Items, Template, Options]),
    ("replace", Text, 3, &[Pattern, Items, Template, Options]),
    ("replaceAll", Text, 3, &[Pattern, Items, Template, Options]),

    ("stringListSize", Int, 1, &[Items, Delimiters]), ("stringListSum", Int, 1, &[NumberItems, Delimiters]),
    ("stringListAvg", Real, 1, &[NumberItems, Delimiters]), ("stringListMin", Real, 1, &[NumberItems, Delimiters]),
    ("stringListMax", Int, 1, &[NumberItems, Delimiters]),
    ("stringListMember", Bool, 2, &[Text, Items, Delimiters]), ("stringListIMember", Bool, 2, &[Text, Items, Delimiters]),
    ("stringListSubsetMatch", Bool, 2, &[Items, Items, Delimiters]),
    ("stringListISubsetMatch", Bool, 2, &[Items, Items, Delimiters]),
    ("stringListsIntersect", Bool, 2, &[Items, Items, Delimiters]),
    ("stringList_regexpMember", Bool, 2, &[Pattern, Items, Delimiters, Options]),

    ("time", Int, 0, &[]), ("currentTime", Abs, 0, &[]), ("timeZoneOffset", Rel, 0, &[]), ("dayTime", Rel, 0, &[]),
    ("absTime", Abs, 0, &[Seconds, Seconds]), ("absTime", Abs, 1, &[Number, Rel]), ("absTime", Abs, 1, &[Rel, Number]),
    ("absTime", Abs, 1, &[Abs]), ("relTime", Rel, 1, &[Number]), ("relTime", Rel, 1, &[Abs]), ("relTime", Rel, 1, &[Rel]),
    ("getYear", Int, 1, &[Abs]), ("getMonth", Int, 1, &[Abs]), ("getDayOfYear", Int, 1, &[Abs]),
    ("getDayOfMonth", Int, 1, &[Abs]), ("getDayOfWeek", Int, 1, &[Abs]), ("getDays", Int, 1, &[Rel]),
    ("getHours", Int, 1, &[Abs]), ("getHours", Int, 1, &[Rel]), ("getMinutes", Int, 1, &[Abs]),
    ("getMinutes", Int, 1, &[Rel]), ("getSeconds", Int, 1, &[Abs]), ("getSeconds", Int, 1, &[Rel]),
    ("splitTime", Ad, 1, &[Abs]), ("splitTime", Ad, 1, &[Rel]), ("splitTime", Ad, 1, &[Seconds]),
    ("formatTime", Text, 0, &[Seconds, Format]), ("formatTime", Text, 1, &[Abs, Format]),
    ("formatTime", Text, 1, &[Ad, Format]), ("interval", Text, 1, &[Seconds]),

    ("argsToList", Strings, 1, &[Arguments, Small]), ("listToArgs", Text, 1, &[Strings, Small]),
    ("envV1ToV2", Text, 1, &[OldEnvironment]), ("mergeEnvironment", Text, 0, &[Environment, Environment, Environment]),
    ("userHome", Text, 1, &[Text, Text]), ("userMap", Text, 2, &[Text, Text, Text, Text]),
];

/// For each type, the functions that give it.
static BY_RESULT: LazyLock<Vec<Vec<Function>>> = LazyLock::new(|| {
    let mut by_result = vec![Vec::new(); Text as usize + 1];
    for &function in FUNCTIONS {
        by_result[function.1 as usize].push(function);
    }
    let lists = [&by_result[Numbers as usize][..], &by_result[Strings as usize]].concat();
    by_result[List as usize].extend(lists);
    by_result
});

impl Generator<'_> {
    /// Writes a call that gives this type, or says that there is none.
    pub fn call(&mut self, wanted: Type, depth: u8) -> bool {
        let (all, without) = (&BY_RESULT[wanted as usize], self.without);
        let is_offered = |function: &&Function| !without.meets(FeatureSet::calling(function.0));
        let choices = match without.is_empty() {
            true => Cow::Borrowed(all),
            false => Cow::Owned(all.iter().filter(is_offered).copied().collect()),
        };
        if choices.is_empty() {
            return false;
        }
        let function = self.pick(&choices);
        self.call_of(function, depth);
        true
    }

    pub fn call_of(&mut self, (name, _, required, types): Function, depth: u8) {
        let mut count = required + self.below(types.len() - required + 1);
        if self.chance(self.swarm.wrong_types / 2) {
            count = self.below(6);
        }
        match self.chance(self.swarm.wrong_types / 8) {
            true => self.put_any(&["noSuchFunction", "'size'", "'a b'"]),
            false => self.word(name),
        }
        self.gap();
        self.put("(");
        let pair = match types {
            [first, second]
                if first == second && count == 2 && self.chance(self.swarm.boundaries) =>
            {
                self.near_pair(*first)
            }
            _ => None,
        };
        if let Some([first, second]) = pair {
            return self.put(&format!("{first},{second})"));
        }
        for index in 0..count {
            if index > 0 {
                let semicolon = self.chance(self.swarm.odd_spacing / 4);
                self.put(if semicolon { ";" } else { "," });
            }
            self.expression(types.get(index).copied().unwrap_or(Any), depth - 1, 0);
        }
        self.put(")");
    }
}
