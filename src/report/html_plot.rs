//! Coverage and findings over time, as the coordinates of SVG lines in a box of 100 by 100.

use serde::Serialize;

use crate::campaign::Sample;
use crate::campaign::nightly::NightlyRun;

#[derive(Serialize)]
pub struct Plot {
    title: &'static str,
    top: usize,
    /// The labels of the time axis.
    times: [String; 3],
    /// One for each nightly run.
    lines: Vec<String>,
}

fn time_label(seconds: f64, whole: f64) -> String {
    let (unit, name) = match whole {
        ..180.0 => (1.0, "s"),
        ..10_800.0 => (60.0, "min"),
        _ => (3600.0, "h"),
    };
    format!("{} {name}", (seconds / unit * 10.0).round() / 10.0)
}

/// The next even multiple of a round step, so that the middle of the axis is round too.
fn round_up(most: usize) -> usize {
    most.next_multiple_of(2 * 10_usize.pow((most / 4).max(1).ilog10()))
}

impl Plot {
    /// The plots that have something to show.
    pub fn all(runs: &[NightlyRun]) -> Vec<Plot> {
        let timelines: Vec<_> =
            runs.iter().flat_map(|nightly| &nightly.run).map(|run| &run.timeline[..]).collect();
        let lines = Plot::of("Lines of libclassad reached", &timelines, |sample| sample.lines);
        let findings = Plot::of("Distinct bugs hit", &timelines, |sample| sample.findings);
        lines.into_iter().chain(findings).collect()
    }

    fn of(
        title: &'static str,
        timelines: &[&[Sample]],
        measure: fn(&Sample) -> usize,
    ) -> Option<Plot> {
        let samples = || timelines.iter().copied().flatten();
        let top = round_up(samples().map(measure).max().filter(|&most| most > 0)?);
        let end = samples().map(|sample| sample.seconds).fold(f64::MIN_POSITIVE, f64::max);
        let point = |sample: &Sample| {
            let height = 100.0 * measure(sample) as f64 / top as f64;
            format!("{:.2},{:.2} ", 100.0 * sample.seconds / end, 100.0 - height)
        };
        let lines = timelines.iter().map(|timeline| timeline.iter().map(point).collect()).collect();
        Some(Plot { title, top, times: [0.0, end / 2.0, end].map(|at| time_label(at, end)), lines })
    }
}
