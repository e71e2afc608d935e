//! Where one build of an engine first runs a reproducer otherwise than another build does.
//!
//! Two builds of nearly the same source run the same lines until they reach code that has changed. That
//! place says far more than [rarity](super::lines) can, which only shows the feature that a bug is about.

use std::collections::HashMap;

use anyhow::Result;

use crate::engines::{Engine, Frame, Tracer};
use crate::model::Program;

/// The build under suspicion, and the one that it is set against.
pub struct Builds([Tracer; 2]);

/// A line in a form that an edit further up its file does not change.
#[derive(PartialEq)]
struct Step<'s> {
    function: &'s str,
    /// From the first line of the function that ran.
    offset: i64,
}

fn steps(frames: &[String]) -> Vec<Step<'_>> {
    let (mut starts, mut steps) = (HashMap::new(), Vec::new());
    for frame in frames {
        let Frame { function, place } = Frame::of(frame);
        let (file, line) = place.and_then(|place| place.rsplit_once(':')).unwrap_or_default();
        let (function, line) = (function.unwrap_or(file), line.parse().unwrap_or(0));
        steps.push(Step {
            function,
            offset: line - *starts.entry((function, file)).or_insert(line),
        });
    }
    steps
}

/// The last line that both traces share, in the function where they part.
fn last_shared(traces: &[Vec<String>; 2]) -> Option<&String> {
    let [own, other] = traces.each_ref().map(|frames| steps(frames));
    let shared = own.iter().zip(&other).take_while(|(own, other)| own == other).count();
    let next: Vec<_> = [own.get(shared), other.get(shared)].into_iter().flatten().collect();
    // A trace has each line only once. So the last shared line of all may lie in a function that has
    // returned since, and one build's next line may come long after the two have parted.
    let goes_on = |step: &Step<'_>| next.iter().any(|next| next.function == step.function);
    let at = own[..shared].iter().rposition(goes_on).or(shared.checked_sub(1))?;
    (!next.is_empty()).then(|| &traces[0][at])
}

impl Builds {
    /// `None` unless both show their lines, and run most of the `passing` programs alike. Builds from
    /// different compilers or distant releases part at once, whatever the program.
    pub fn start(engines: [&dyn Engine; 2], passing: &[Program]) -> Result<Option<Builds>> {
        let Some(own) = Tracer::start(engines[0])? else { return Ok(None) };
        let Some(other) = Tracer::start(engines[1])? else { return Ok(None) };
        let (mut builds, mut parted) = (Builds([own, other]), 0);
        for program in passing {
            parted += usize::from(builds.departure(program)?.is_some());
        }
        Ok((2 * parted <= passing.len()).then_some(builds))
    }

    /// As `function (file:line)`. `None` if they run the same lines, as when only a constant has changed.
    pub fn departure(&mut self, program: &Program) -> Result<Option<String>> {
        let [own, other] = self.0.each_mut().map(|tracer| {
            // The first run may also set up tables that the other build has already.
            let lines = tracer.trace(&[program, program])?.remove(1);
            anyhow::Ok(Vec::from_iter(lines.into_iter().map(|line| tracer.frame(line))))
        });
        Ok(last_shared(&[own?, other?]).cloned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A trace is written as `f:1 g:20`.
    fn parting(own: &str, other: &str) -> Option<String> {
        let frame = |word: &str| word.replace(':', " (a.go:") + ")";
        let traces = [own, other].map(|trace| trace.split_whitespace().map(frame).collect());
        last_shared(&traces).cloned()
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
            // A crash.
            ("f:1 f:2", "f:1 f:2 g:20", "f (a.go:2)"),
        ] {
            assert_eq!(parting(own, other).as_deref(), Some(expected), "{own}");
        }
    }

    #[test]
    fn code_that_has_only_moved_is_no_departure() {
        assert_eq!(parting("f:4 f:6 g:30", "f:1 f:3 g:20"), None);
        assert_eq!(parting("", "f:1"), None);
    }
}
