//! Where one build of an engine first takes another way through a reproducer than a second build does.
//!
//! Two builds of nearly the same source run the same lines until they reach code that has changed. That
//! also finds a change in code that many programs run, which [rarity](super::lines) cannot.

use std::cmp::max_by_key;
use std::collections::HashMap;

use anyhow::Result;

use crate::engines::{Engine, Frame, Tracer, Tracing};
use crate::model::Program;

/// The build under suspicion, and the one that it is set against.
pub struct Builds([Tracer; 2]);

/// A line in a form that an edit further up its file does not change.
#[derive(PartialEq)]
struct Step {
    function: String,
    /// How many lines it is below the line at which its function was entered.
    offset: i64,
}

/// The lines that one build has run, each with its `function (file:line)`.
type Trace = Vec<(Step, String)>;

fn trace_of(frames: impl Iterator<Item = String>) -> Trace {
    let mut starts = HashMap::new();
    let step = |frame: String| {
        let Frame { function, place } = Frame::of(&frame);
        let (file, line) = place.and_then(|place| place.rsplit_once(':')).unwrap_or_default();
        let function = format!("{} in {file}", function.unwrap_or_default());
        let line = line.parse().unwrap_or(0);
        let offset = line - *starts.entry(function.clone()).or_insert(line);
        (Step { function, offset }, frame)
    };
    frames.map(step).collect()
}

/// How many lines both start with.
fn shared([own, other]: &[Trace; 2]) -> usize {
    own.iter().zip(other).take_while(|(own, other)| own.0 == other.0).count()
}

/// Where the builds part. `suspects` are the reproducer's lines, the rarest first.
fn departure<'t>(traces: &'t [Trace; 2], suspects: &'t [String]) -> Option<&'t String> {
    let start = &traces[0][..shared(traces)];
    // If it crashes before it runs another line, its stack says more.
    let next = [Some(traces[0].get(start.len())?), traces[1].get(start.len())];
    // An adapter tells of each line only once, so the last shared line may lie in a function that has
    // returned since. The builds part in the latest function in which one of them goes on.
    let under_way: Vec<_> = next.iter().flatten().filter(|(step, _)| step.offset != 0).collect();
    let goes_on =
        |(step, _): &(Step, _)| under_way.iter().any(|(next, _)| next.function == step.function);
    let at = start.iter().rposition(goes_on).or(start.len().checked_sub(1))?;
    // A wrong value changes no line until it is tested. So if the function has just called code that is
    // rarer than its own, that code has more likely returned something else.
    let (function, line) = (&start[at].0.function, &start[at].1);
    let is_called = |suspect: &String| start[at + 1..].iter().any(|(_, frame)| frame == suspect);
    let is_own = |suspect: &String| {
        start.iter().any(|(step, frame)| step.function == *function && frame == suspect)
    };
    let rarer = suspects.iter().take_while(|suspect| !is_own(suspect)).find(|own| is_called(own));
    Some(rarer.unwrap_or(line))
}

fn have_parted(traces: &[Trace; 2]) -> bool {
    traces.iter().any(|trace| trace.len() > shared(traces))
}

impl Builds {
    /// `None` unless both show their lines, and run most of the `passing` programs alike. Builds from
    /// different compilers or distant releases part at once, whatever the program.
    pub fn start(engines: [&dyn Engine; 2], passing: &[Program]) -> Result<Option<Builds>> {
        let Some(own) = Tracer::start(engines[0])? else { return Ok(None) };
        let Some(other) = Tracer::start(engines[1])? else { return Ok(None) };
        let (mut builds, mut parted) = (Builds([own, other]), 0);
        for program in passing {
            parted += usize::from(have_parted(&builds.trace(program, Tracing::EachLine)?));
        }
        Ok((2 * parted <= passing.len()).then_some(builds))
    }

    /// A first run may set up what a second finds ready, and after a crash only one build starts anew.
    /// So each runs the program twice, and the runs that stay together longer count.
    fn trace(&mut self, program: &Program, tracing: Tracing) -> Result<[Trace; 2]> {
        let mut run = || {
            let [own, other] = self.0.each_mut().map(|tracer| {
                let lines = tracer.trace(&[program], tracing)?.remove(0);
                anyhow::Ok(trace_of(lines.into_iter().map(|line| tracer.frame(line))))
            });
            anyhow::Ok([own?, other?])
        };
        Ok(max_by_key(run()?, run()?, |both| (!have_parted(both), shared(both))))
    }

    /// As `function (file:line)`. `None` if they run the same lines, as when only a constant has changed.
    pub fn departure(
        &mut self,
        reproducer: &Program,
        suspects: &[String],
    ) -> Result<Option<String>> {
        // Only a path shows a change in the second round of a loop.
        let has_paths = self.0.iter().all(Tracer::has_paths);
        let tracing = if has_paths { Tracing::Path } else { Tracing::EachLine };
        Ok(departure(&self.trace(reproducer, tracing)?, suspects).cloned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A trace is written as `f:1 g:20`.
    fn traces(both: [&str; 2]) -> [Trace; 2] {
        let frame = |word: &str| word.replace(':', " (a.go:") + ")";
        both.map(|trace| trace_of(trace.split_whitespace().map(frame)))
    }

    #[test]
    fn builds_part_at_the_last_line_that_they_share() {
        for (own, other, expected) in [
            // Another branch, after a call that has returned.
            ("f:1 f:2 g:20 f:3", "f:1 f:2 g:20 f:5", "f (a.go:2)"),
            // Lines were added to `g`, and have moved `f`.
            ("f:13 f:14 g:1 g:2 g:6", "f:10 f:11 g:1 g:2 g:3", "g (a.go:2)"),
            // One build returns early, and its next new line is far off.
            ("main:1 f:10 g:20 main:2", "main:1 f:10 g:20 f:11 main:2", "f (a.go:10)"),
            // The other build crashes.
            ("f:1 f:2 g:20", "f:1 f:2", "f (a.go:2)"),
        ] {
            assert_eq!(departure(&traces([own, other]), &[]).unwrap(), expected, "{own}");
        }
    }

    #[test]
    fn moved_code_and_a_crash_are_no_departure() {
        assert_eq!(departure(&traces(["f:4 f:6 g:30", "f:1 f:3 g:20"]), &[]), None);
        assert_eq!(departure(&traces(["f:1", "f:1 f:2"]), &[]), None);
    }

    #[test]
    fn common_code_that_tests_the_result_of_rare_code_is_not_blamed() {
        let both = traces(["f:1 g:20 g:21 f:2", "f:1 g:20 g:21 f:4"]);
        let [caller, callee] = ["f (a.go:1)", "g (a.go:21)"].map(String::from);
        assert_eq!(departure(&both, std::slice::from_ref(&callee)), Some(&callee));
        assert_eq!(departure(&both, &[caller.clone(), callee]), Some(&caller));
    }
}
