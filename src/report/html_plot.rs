//! Coverage and findings over time, as the coordinates of SVG lines in a box of 100 by 100.

use std::collections::BTreeMap;

use jiff::ToSpan;
use jiff::civil::Date;
use serde::Serialize;

use crate::campaign::Sample;
use crate::campaign::nightly::NightlyRun;

#[derive(Serialize)]
pub struct Plot {
    title: &'static str,
    top: usize,
    /// The labels of the time axis.
    times: [String; 3],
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

/// A point: seconds or days since the start, and a count.
type Point = (f64, usize);

impl Plot {
    /// How the `run` stages went. A plot that has nothing to show is left out.
    pub fn within_runs(runs: &[NightlyRun]) -> Vec<Plot> {
        let plot = |title, measure: fn(&Sample) -> usize| {
            let point = |sample: &Sample| (sample.seconds, measure(sample));
            let summaries = runs.iter().flat_map(|nightly| &nightly.run);
            let lines =
                Vec::from_iter(summaries.map(|run| run.timeline.iter().map(point).collect()));
            Plot::of(title, &lines, time_label).filter(|plot| plot.top > 0)
        };
        let lines = plot("Lines of libclassad reached", |sample| sample.lines);
        lines.into_iter().chain(plot("Distinct bugs hit", |sample| sample.findings)).collect()
    }

    /// One point for each date. Of a night's shards it has the highest count.
    pub fn over_nights(runs: &[NightlyRun]) -> Vec<Plot> {
        let plot = |title, measure: fn(&NightlyRun) -> Option<usize>| {
            let mut nights = BTreeMap::<Date, usize>::new();
            for (date, count) in runs.iter().filter_map(|run| run.date().zip(measure(run))) {
                nights.entry(date).and_modify(|most| *most = count.max(*most)).or_insert(count);
            }
            let first = *nights.keys().next().filter(|_| nights.len() > 1)?;
            let point = |(&date, &count): (&Date, _)| (f64::from((date - first).get_days()), count);
            let label = |days: f64, _| first.saturating_add((days as i64).days()).to_string();
            Plot::of(title, &[nights.iter().map(point).collect()], label)
        };
        let lines = plot("Lines of libclassad reached", |nightly| {
            Some(nightly.run.as_ref()?.timeline.last()?.lines).filter(|lines| *lines > 0)
        });
        lines.into_iter().chain(plot("Open bugs", |nightly| nightly.open_bugs)).collect()
    }

    /// `label` is given a time, and the last one.
    fn of(
        title: &'static str,
        lines: &[Vec<Point>],
        label: impl Fn(f64, f64) -> String,
    ) -> Option<Plot> {
        let top = round_up(lines.iter().flatten().map(|(_, count)| *count).max()?);
        let end = lines.iter().flatten().map(|(time, _)| *time).fold(f64::MIN_POSITIVE, f64::max);
        let point = |&(time, count): &Point| {
            let height = 100.0 * count as f64 / top.max(1) as f64;
            format!("{:.2},{:.2} ", 100.0 * time / end, 100.0 - height)
        };
        let lines = lines.iter().map(|line| line.iter().map(point).collect()).collect();
        Some(Plot { title, top, times: [0.0, end / 2.0, end].map(|at| label(at, end)), lines })
    }
}
