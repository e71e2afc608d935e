//! Says why a job does not run, as `condor_q -better-analyze` does: how many slots each clause of
//! its `Requirements` lets through.
//!
//!     condor_q -long > jobs; condor_status -long > slots
//!     cargo run --package classad --example analyze jobs slots

use std::error::Error;
use std::fs::File;

use classad::{Ad, Expr, ExprKind, ExprView, Limit, Match, Reader, Settings, Side};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, jobs, slots] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: analyze JOBS SLOTS".into());
    };
    let settings = Settings::new();
    let slots: Vec<Ad> = Reader::new(File::open(slots)?, &settings).collect::<Result<_, _>>()?;
    for (number, job) in Reader::new(File::open(jobs)?, &settings).enumerate() {
        println!("job {number}, against {} slots", slots.len());
        analyze(&job?, &slots, &settings)?;
    }
    Ok(())
}

fn analyze(job: &Ad, slots: &[Ad], settings: &Settings) -> Result<(), Limit> {
    let pairs: Vec<_> = slots.iter().map(|slot| Match::new(job, slot, settings)).collect();
    let mut remaining = vec![true; slots.len()];
    println!("   alone  so far  clause");
    for clause in job.get("Requirements").iter().flat_map(Expr::conjuncts) {
        let mut alone = 0;
        for (pair, remains) in pairs.iter().zip(&mut remaining) {
            let holds = pair.evaluate_expr(Side::Left, &clause)?.as_bool() == Some(true);
            alone += usize::from(holds);
            *remains &= holds;
        }
        let so_far = remaining.iter().filter(|&&remains| remains).count();
        println!("{alone:8}{so_far:8}  {clause}");
        for name in target_names(clause.view()) {
            if !slots.iter().any(|slot| slot.contains(name)) {
                println!("{:18}no slot has {}", "", name.escape_ascii());
            }
        }
    }
    let (mut willing, mut matching) = (0, 0);
    for pair in &pairs {
        willing += usize::from(pair.accepts(Side::Right)?);
        matching += usize::from(pair.is_symmetric()?);
    }
    println!("{willing} slots would take the job, and {matching} match both ways");
    Ok(())
}

/// Each `name` of a `TARGET.name` in the expression.
fn target_names(expr: ExprView<'_>) -> Vec<&[u8]> {
    let (mut names, mut pending) = (Vec::new(), vec![expr]);
    while let Some(part) = pending.pop() {
        if let ExprKind::Selection(base, name) = part.kind()
            && matches!(base.kind(), ExprKind::Name(ad) if ad.eq_ignore_ascii_case(b"TARGET"))
            && !names.contains(&name)
        {
            names.push(name);
        }
        pending.extend(part.children().into_iter().rev());
    }
    names
}
