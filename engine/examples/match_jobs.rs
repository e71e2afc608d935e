//! Prints the best slot for each job.
//!
//!     condor_q -long > jobs; condor_status -long > slots
//!     cargo run --package classad --example match_jobs jobs slots

use std::error::Error;
use std::fs::File;

use classad::{Ad, Match, Pool, Reader, Settings, Side};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, jobs, slots] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: match_jobs JOBS SLOTS".into());
    };
    let settings = Settings::new();
    let slots: Vec<Ad> = Reader::new(File::open(slots)?, &settings).collect::<Result<_, _>>()?;
    let pool = Pool::new(&slots);
    for (number, job) in Reader::new(File::open(jobs)?, &settings).enumerate() {
        let (job, mut best) = (job?, None);
        for (slot, verdict) in slots.iter().zip(pool.matches(&job, &settings)) {
            if verdict? {
                let rank = Match::new(&job, slot, &settings).rank(Side::Left)?;
                if best.is_none_or(|(highest, _)| rank > highest) {
                    best = Some((rank, slot));
                }
            }
        }
        match best.and_then(|(_, slot)| slot.get("Name")) {
            Some(name) => println!("job {number}: {name}"),
            None => println!("job {number}: no named slot matches"),
        }
    }
    Ok(())
}
