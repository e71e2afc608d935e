use std::io;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::options::{Asking, Inputs, Sides};
use super::{Exit, complain, print_json, unless_closed};
use crate::campaign::{Recorder, Step, memory};
use crate::input::{Reading, Source};
use crate::ledger::Ledger;
use crate::model::{Op, Program};
use crate::pool::check::Checker;
use crate::report::{date, write_check, write_discovery};

/// In seconds. Slots retire and claims expire within hours.
const FAR_APART: u64 = 3600;

/// Compare two engines on your own ads
///
/// For what an upgrade means for a pool, and what to edit, use `upgrade`.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  classad-diff check --left libclassad@23.0.3 --right libclassad@25.7.2 slots.long --against jobs.long"
)]
pub struct Check {
    #[command(flatten)]
    sides: Sides,
    /// Also compare how each ad matches and ranks each ad of this file
    #[arg(long, value_name = "FILE")]
    against: Option<PathBuf>,
    /// Record the differences, reduced, in this ledger
    #[arg(long, value_name = "DIR")]
    ledger: Option<PathBuf>,
    /// Show and record the values of private attributes, such as ClaimId
    #[arg(long)]
    show_private: bool,
    #[command(flatten)]
    asking: Asking,
    #[command(flatten)]
    inputs: Inputs,
}

impl Check {
    pub fn run(self, json: bool) -> Result<Exit> {
        let (sources, settings) = (self.inputs.required()?, self.asking.for_ads()?);
        let now = settings.now;
        let (pair, tolerance) = (self.sides.start()?, self.sides.tolerance());
        let ledger = self.ledger.map(Ledger::create).transpose()?;
        let recorder = ledger.map(|ledger| Recorder::new(ledger, &pair, tolerance)).transpose()?;
        let start = |recorder| anyhow::Ok((recorder, Step::new(pair.fresh()?, recorder)?));
        let mut recording = recorder.as_ref().map(start).transpose()?;
        let mut record = |program: &Program, check| match &mut recording {
            Some((recorder, step)) => step.examine(recorder, program, check).map(drop),
            None => Ok(()),
        };
        let mut checker = Checker::new(pair, tolerance, &mut record)?;
        checker.show_private = self.show_private;
        if let Some(file) = self.against {
            let (reading, mut partners) =
                (Reading { settings: settings.clone(), ..Reading::default() }, Vec::new());
            Source::File(file).read(&reading, &mut |item| {
                item.map_or_else(
                    |error| checker.complain(&format!("{error:#}"), None),
                    |item| partners.push(item),
                );
                Ok(())
            })?;
            checker.set_partners(partners)?;
        }
        let reading = self.inputs.reading(settings);
        for source in sources {
            source.read(&reading, &mut |item| {
                let item = item.map_err(|error| checker.complain(&format!("{error:#}"), None));
                item.map_or(Ok(()), |item| checker.add(item))
            })?;
        }
        checker.finish()?;
        let Checker { checked, withheld, matching, .. } = checker;
        if let Some((recorder, step)) =
            recording.as_mut().filter(|(recorder, _)| recorder.counts().1 > 0)
        {
            for (novelty, bug) in recorder.take_discoveries(Duration::ZERO) {
                write_discovery(&mut io::stderr(), novelty, &bug)?;
            }
            step.leave_out(step.prefilter.pair.declared_missing());
            memory::extend(step, recorder, memory::LEAST_TRIED, false)?;
        }
        if withheld && recorder.is_some() {
            eprintln!(
                "warning: a difference needs the value of a private attribute, so it was not recorded; --show-private records it"
            );
        }
        let checked = &checked;
        if let Some(saved) = checked.saved_at.filter(|saved| saved.abs_diff(now) > FAR_APART) {
            let [then, clock] = [saved, now].map(date);
            eprintln!(
                "warning: the ads were saved on {then}, but the clock says {clock}, so what depends \
                 on the time may differ from your pool. Add --now {saved}, or use `upgrade`"
            );
        }
        if matching != Op::Negotiate {
            eprintln!(
                "warning: an engine does not offer `negotiate`, so the ads were matched as they are written, and not optimised first as the negotiator does"
            );
        }
        checked.errors.iter().for_each(|error| complain(error));
        unless_closed(if json {
            print_json(checked)
        } else {
            write_check(&mut io::stdout(), checked).map_err(Into::into)
        })?;
        Ok(if checked.errors.is_empty() {
            Exit::of(!checked.differences.is_empty())
        } else {
            Exit::Failure
        })
    }
}
