//! What the HTML page and the Markdown summary show. Control bytes are escaped here, and each
//! format escapes its own markup.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use anyhow::Result;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde::Serialize;

use super::finding::{blame_in_words, ledger_command};
use super::html_plot::Plot;
use super::summary::news_in_words;
use crate::campaign::coverage::FileCoverage;
use crate::campaign::nightly::{Gain, Health, NightlyRun, Stage};
use crate::ledger::{Bug, Case, Ledger, Novelty, Status};
use crate::text::{clipped, counted, pasteable, printable, printable_lines};

#[derive(Serialize)]
pub struct Page {
    pub headline: String,
    /// How many bugs have each status.
    pub census: String,
    health: Health,
    /// Each pair of engines, as `LEFT against RIGHT`.
    engines: Vec<String>,
    /// `classad-diff ledger`, with the ledger's folder where that needs saying.
    command: String,
    /// Each of these has the most harmful bugs first, and then those with the most hits.
    new: Vec<Shown>,
    open: Vec<Shown>,
    closed: Vec<Shown>,
    runs: Vec<ShownRun>,
    /// Of the run that reached the most: the core files as one, then every file.
    coverage: Vec<FileCoverage>,
    plots: Vec<Plot>,
    nightly_plots: Vec<Plot>,
}

#[derive(Serialize)]
struct Shown {
    id: String,
    title: String,
    /// The title cut at its backquotes, so that every second part is code.
    title_parts: Vec<String>,
    is_oddity: bool,
    place: Option<String>,
    pair: [String; 2],
    novelty: Option<String>,
    status: String,
    needs_triage: bool,
    at_fault: Option<String>,
    why: String,
    reason: Option<String>,
    hits: u64,
    /// The first is the one to lead with.
    cases: Vec<ShownCase>,
}

#[derive(Serialize)]
struct ShownCase {
    name: String,
    reproducer: String,
    labels: [String; 2],
    answers: [String; 2],
    /// Only the part in which they differ.
    brief_answers: [String; 2],
    printed: Option<[String; 2]>,
    evidence: String,
    replay: String,
}

#[derive(Serialize)]
struct ShownRun {
    title: String,
    stages: Vec<Stage>,
}

impl Shown {
    fn new(ledger: &Ledger, bug: &Bug, gains: &[Gain], runs: &[NightlyRun]) -> Shown {
        let mut cases: Vec<_> = bug.cases.iter().collect();
        cases.sort_by_key(|case| (*case != bug.worst_case(), case.reproducer.len()));
        let show = |case: &Case| ShownCase {
            name: format!("{} ({})", case.signature, case.variant),
            reproducer: pasteable(&case.reproducer),
            printed: case.printed.as_ref().map(|texts| texts.each_ref().map(printable)),
            labels: case.labels().map(printable),
            answers: case.answers.each_ref().map(printable),
            brief_answers: case
                .contrast_or_answers()
                .values
                .map(|text| clipped(printable(text), 60)),
            evidence: printable_lines(case.evidence.join("\n")),
            replay: printable(&case.replay),
        };
        // A merge may have given the bug another id than a shard did, and earlier releases gave none.
        let is_named = |gain: &&Gain| match ledger.get(&gain.bug) {
            Some(named) => named.id == bug.id,
            None => gain.pair == bug.pair && bug.signatures().contains(&gain.signature),
        };
        let tallies = runs.iter().flat_map(|nightly| &nightly.run).flat_map(|run| &run.bugs);
        Shown {
            id: bug.id.clone(),
            title: bug.title(),
            title_parts: bug.title().split('`').map(Into::into).collect(),
            is_oddity: bug.is_oddity(),
            place: bug.suspect().map(printable),
            pair: bug.pair.each_ref().map(printable),
            novelty: gains
                .iter()
                .filter(is_named)
                .map(|gain| gain.novelty)
                .min()
                .map(|first| first.to_string()),
            status: printable(bug.status_in_words()),
            needs_triage: bug.mark.status == Status::Open,
            at_fault: bug.side().map(|side| printable(&bug.pair[side])),
            why: blame_in_words(bug),
            reason: bug.mark.reason.as_ref().map(printable_lines),
            hits: tallies.filter(|each| each.id == bug.id).map(|each| each.tally.hits).sum(),
            cases: cases.into_iter().map(show).collect(),
        }
    }
}

impl ShownRun {
    fn new(nightly: &NightlyRun) -> ShownRun {
        let time =
            humantime::format_duration(std::time::Duration::from_secs(nightly.seconds as u64));
        let ending = if nightly.interrupted { ", interrupted" } else { "" };
        let escaped = |stage: &Stage| Stage {
            name: printable(&stage.name),
            health: stage.health,
            detail: printable_lines(&stage.detail),
        };
        ShownRun {
            title: format!(
                "{}, seed {}, {time}{ending}",
                printable(&nightly.started),
                nightly.seed
            ),
            stages: nightly.stages.iter().map(escaped).collect(),
        }
    }
}

fn census(ledger: &Ledger) -> String {
    let with = |status: Status| {
        let count = ledger.bugs().filter(|bug| bug.mark.status == status).count();
        if count > 0 { format!(", {count} {status}") } else { String::new() }
    };
    let statuses = [Status::Open, Status::Accepted, Status::Fixed, Status::Duplicate];
    counted(ledger.bugs().count(), "bug") + &statuses.map(with).concat()
}

/// `news` counts the new bugs and the regressions. It is `None` where there is nothing to compare the
/// ledger with.
fn headline(news: Option<[usize; 2]>, open_bugs: usize, runs: &[NightlyRun]) -> (Health, String) {
    let stages = |health| {
        runs.iter()
            .flat_map(|nightly| &nightly.stages)
            .filter(|stage| stage.health == health)
            .count()
    };
    let open = counted(open_bugs, "open bug");
    let new = match (news, open_bugs) {
        (None, 0) => "No open bugs".into(),
        (None, _) => open,
        (Some([0, 0]), 0) => "Nothing new".into(),
        (Some([0, 0]), _) => format!("Nothing new; {open}"),
        (Some(news), 0) => news_in_words(news),
        (Some(news), _) => format!("{}; {open}", news_in_words(news)),
    };
    match (stages(Health::Failed), stages(Health::Attention)) {
        (0, _) if stages(Health::Regressed) > 0 => {
            let bugs = if news == Some([0, 0]) { String::new() } else { format!("; {new}") };
            (Health::Regressed, format!("A conformance entry has regressed{bugs}"))
        }
        (0, 0) => (if open_bugs > 0 { Health::Attention } else { Health::Ok }, new),
        (0, count) => (Health::Attention, format!("{new}; {} to look at", counted(count, "stage"))),
        (count, _) => (Health::Failed, format!("{new}; {} could not run", counted(count, "stage"))),
    }
}

fn coverage(runs: &[NightlyRun]) -> Vec<FileCoverage> {
    let measured = runs
        .iter()
        .flat_map(|nightly| &nightly.run)
        .map(|run| &run.coverage)
        .filter(|files| !files.is_empty());
    let Some(files) =
        measured.max_by_key(|files| files.iter().map(|file| file.reached).sum::<usize>())
    else {
        return Vec::new();
    };
    let escaped = files.iter().map(|file| FileCoverage { file: printable(&file.file), ..*file });
    std::iter::once(FileCoverage::core(files)).chain(escaped).collect()
}

/// A template's name decides what is escaped without being asked.
pub(super) fn templates() -> Result<Environment<'static>> {
    let mut templates = Environment::new();
    let syntax = SyntaxConfig::builder()
        .trim_blocks(true)
        .lstrip_blocks(true)
        .keep_trailing_newline(true)
        .build()?;
    templates.set_syntax(syntax);
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.add_filter("counted", |count: usize, noun: &str| counted(count, noun));
    templates.add_filter("percent_of", |part: usize, whole: usize| {
        format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
    });
    Ok(templates)
}

impl Page {
    /// Without `gains`, the page shows the ledger as it is and does not say what is new.
    pub fn new(ledger: &Ledger, gains: Option<&[Gain]>, runs: &[NightlyRun]) -> Page {
        let bugs = ledger.of_pair(None);
        let show =
            |bug: &&Bug| (bug.harm(), Shown::new(ledger, bug, gains.unwrap_or_default(), runs));
        let mut ranked: Vec<_> = bugs.iter().map(show).collect();
        ranked.sort_by(|(harm, bug), (other_harm, other)| {
            (harm, Reverse(bug.hits)).cmp(&(other_harm, Reverse(other.hits)))
        });
        let (new, known): (Vec<_>, Vec<_>) =
            ranked.into_iter().map(|(_, shown)| shown).partition(|shown| shown.novelty.is_some());
        let (open, closed): (Vec<_>, _) = known.into_iter().partition(|shown| shown.needs_triage);
        let regression = Some(Novelty::Regression.to_string());
        let regressions = new.iter().filter(|shown| shown.novelty == regression).count();
        let news = gains.map(|_| [new.len() - regressions, regressions]);
        let (health, headline) = headline(news, open.len(), runs);
        let mut pairs: Vec<_> =
            runs.iter().flat_map(|nightly| &nightly.run).map(|run| &run.engines).collect();
        if pairs.is_empty() {
            pairs.extend(bugs.iter().map(|bug| &bug.pair));
        }
        let engines: BTreeSet<_> =
            pairs.into_iter().map(|pair| printable(pair.join(" against "))).collect();
        Page {
            headline,
            census: census(ledger),
            health,
            engines: engines.into_iter().collect(),
            command: ledger_command(ledger.root()),
            new,
            open,
            closed,
            runs: runs.iter().map(ShownRun::new).collect(),
            coverage: coverage(runs),
            plots: Plot::within_runs(runs),
            nightly_plots: Plot::over_nights(runs),
        }
    }

    pub(super) fn render(
        &self,
        templates: &Environment<'_>,
        name: &str,
        source: &str,
    ) -> Result<String> {
        Ok(templates.render_named_str(name, source, Serde(self))?)
    }
}
