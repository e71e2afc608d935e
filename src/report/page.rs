//! What the HTML page and the Markdown summary show. Control bytes are escaped here, and each
//! format escapes its own markup.

use anyhow::Result;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde::Serialize;

use super::html_plot::Plot;
use crate::campaign::coverage::FileCoverage;
use crate::campaign::nightly::{Health, Night, Novelty, Stage};
use crate::ledger::{Case, Entry, Ledger, Standing, Status};
use crate::text::{counted, printable, printable_lines};

#[derive(Serialize)]
pub struct Page {
    pub headline: String,
    /// How many entries have each status.
    pub census: String,
    health: Health,
    news: Vec<Shown>,
    /// The entries without news, those that need triage first.
    known: Vec<Shown>,
    nights: Vec<ShownNight>,
    /// Of the night that reached the most: the core files as one, then every file.
    coverage: Vec<FileCoverage>,
    plots: Vec<Plot>,
}

#[derive(Serialize)]
struct Shown {
    signature: String,
    pair: [String; 2],
    standing: Option<String>,
    status: String,
    needs_triage: bool,
    reason: Option<String>,
    hits: u64,
    /// The first is the one to lead with.
    cases: Vec<ShownCase>,
}

#[derive(Serialize)]
struct ShownCase {
    variant: String,
    is_news: bool,
    reproducer: String,
    answers: [String; 2],
    evidence: String,
    replay: String,
}

#[derive(Serialize)]
struct ShownNight {
    title: String,
    stages: Vec<Stage>,
}

impl Shown {
    fn new(entry: &Entry, news: &[&Novelty], nights: &[Night]) -> Shown {
        let is_news = |case: &Case| news.iter().any(|novelty| novelty.variant == case.variant);
        let mut cases: Vec<_> = entry.cases.iter().collect();
        cases.sort_by_key(|case| {
            (!is_news(case), *case != entry.first_case(), case.reproducer.len())
        });
        let show = |case: &Case| ShownCase {
            variant: case.variant.to_string(),
            is_news: is_news(case),
            reproducer: printable_lines(&case.reproducer),
            answers: case.answers.each_ref().map(printable),
            evidence: printable_lines(case.evidence.join("\n")),
            replay: printable(&case.replay),
        };
        let runs =
            nights.iter().flat_map(|night| &night.run).filter(|run| run.engines == entry.pair);
        Shown {
            signature: entry.signature.to_string(),
            pair: entry.pair.each_ref().map(printable),
            standing: first_standing(news).map(|standing| standing.to_string()),
            status: entry.status_in_words(),
            needs_triage: entry.needs_triage(),
            reason: entry.mark.reason.as_ref().map(printable),
            hits: runs
                .filter_map(|run| run.findings.get(&entry.signature))
                .map(|tally| tally.hits)
                .sum(),
            cases: cases.into_iter().map(show).collect(),
        }
    }
}

impl ShownNight {
    fn new(night: &Night) -> ShownNight {
        let time = humantime::format_duration(std::time::Duration::from_secs(night.seconds as u64));
        let ending = if night.interrupted { ", interrupted" } else { "" };
        let escaped = |stage: &Stage| Stage {
            name: printable(&stage.name),
            health: stage.health,
            detail: printable_lines(&stage.detail),
        };
        ShownNight {
            title: format!("{}, seed {}, {time}{ending}", printable(&night.started), night.seed),
            stages: night.stages.iter().map(escaped).collect(),
        }
    }
}

fn first_standing(news: &[&Novelty]) -> Option<Standing> {
    news.iter().map(|novelty| novelty.standing).min()
}

fn census(ledger: &Ledger) -> String {
    let with = |status: Status| {
        let count = ledger.entries().filter(|entry| entry.mark.status == status).count();
        if count > 0 { format!(", {count} {status}") } else { String::new() }
    };
    let statuses = [Status::Open, Status::Accepted, Status::Fixed, Status::Duplicate];
    counted(ledger.entries().count(), "entry") + &statuses.map(with).concat()
}

fn headline(entries_with_news: usize, nights: &[Night]) -> (Health, String) {
    let stages = |health| {
        nights.iter().flat_map(|night| &night.stages).filter(|stage| stage.health == health).count()
    };
    let news = match entries_with_news {
        0 => "No news".into(),
        count => format!("News in {}", counted(count, "entry")),
    };
    match (stages(Health::Failed), stages(Health::Attention)) {
        (0, 0) => (Health::Ok, news),
        (0, count) => {
            (Health::Attention, format!("{news}; {} to look at", counted(count, "stage")))
        }
        (count, _) => {
            (Health::Failed, format!("{news}; {} could not run", counted(count, "stage")))
        }
    }
}

fn coverage(nights: &[Night]) -> Vec<FileCoverage> {
    let measured = nights
        .iter()
        .flat_map(|night| &night.run)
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

impl Page {
    pub fn new(ledger: &Ledger, news: &[Novelty], nights: &[Night]) -> Page {
        let about = |entry: &Entry| -> Vec<_> {
            news.iter()
                .filter(|novelty| {
                    novelty.pair == entry.pair && novelty.signature == entry.signature
                })
                .collect()
        };
        let mut entries: Vec<_> = ledger.entries().map(|entry| (entry, about(entry))).collect();
        entries.sort_by_key(|(entry, news)| {
            // Of one bug's entries, the smallest is the likeliest to name its cause.
            let size = if news.is_empty() { 0 } else { entry.first_case().reproducer.len() };
            (first_standing(news), size, !entry.needs_triage(), entry.mark.status)
        });
        let shown = entries.iter().map(|(entry, news)| Shown::new(entry, news, nights));
        let (news, known): (Vec<_>, _) = shown.partition(|shown| shown.standing.is_some());
        let (health, headline) = headline(news.len(), nights);
        Page {
            headline,
            census: census(ledger),
            health,
            news,
            known,
            nights: nights.iter().map(ShownNight::new).collect(),
            coverage: coverage(nights),
            plots: Plot::all(nights),
        }
    }

    /// The template's name decides what is escaped without being asked.
    pub(super) fn render(
        &self,
        mut templates: Environment<'_>,
        name: &str,
        source: &str,
    ) -> Result<String> {
        templates.set_syntax(
            SyntaxConfig::builder()
                .trim_blocks(true)
                .lstrip_blocks(true)
                .keep_trailing_newline(true)
                .build()?,
        );
        templates.set_undefined_behavior(UndefinedBehavior::Strict);
        templates.add_filter("counted", |count: usize, noun: &str| counted(count, noun));
        templates.add_filter("percent_of", |part: usize, whole: usize| {
            format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
        });
        Ok(templates.render_named_str(name, source, Serde(self))?)
    }
}
