//! The schedd's `job_queue.log`: a record on each line, which the schedd carries out when it starts.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, BufRead};

use bstr::ByteSlice;

use super::NotChecked;
use super::pool::{Ad, Held, Pool, Role};
use super::words::is_plain_value;
use crate::syntax::names_a_secret;

const DESTROY_AD: &str = "102";
const SET: &str = "103";
const DELETE: &str = "104";
/// A new ad, the ends of a transaction, and the log's own number.
const OTHERS: [&str; 4] = ["101", "105", "106", "107"];
/// In the place of a job's number, it marks the ad that the jobs of a cluster share.
const CLUSTER: i64 = -1;

pub fn is_queue_log(text: &str) -> bool {
    let first = text.split_ascii_whitespace().next().unwrap_or_default();
    OTHERS.contains(&first) || first == SET
}

/// Such as `12.0`, or `012.-1` for its cluster.
fn key(text: &str) -> Option<(i64, i64)> {
    let (cluster, job) = text.split_once('.')?;
    Some((cluster.parse().ok()?, job.parse().ok()?))
}

impl Pool {
    pub fn add_queue_log(&mut self, file: &str, log: impl BufRead) -> io::Result<()> {
        let (mut ads, mut past) = (BTreeMap::<_, Vec<Held>>::new(), Vec::new());
        for (number, line) in (1..).zip(log.split(b'\n')) {
            let line = line?;
            let line = line.to_str_lossy();
            let mut fields = line.trim().splitn(4, ' ');
            match [(); 4].map(|()| fields.next().unwrap_or_default()) {
                ["", ..] => {}
                [record, ..] if OTHERS.contains(&record) && !line.trim().contains('\r') => {}
                [SET, _, name, value]
                    if names_a_secret(name.as_bytes()) && is_plain_value(value) => {}
                [record @ (DESTROY_AD | SET | DELETE), ad, name, value] if key(ad).is_some() => {
                    let (ad, old) = (
                        ads.entry(key(ad).unwrap_or_default()).or_default(),
                        self.known_name(name),
                    );
                    past.extend(
                        ad.extract_if(.., |(own, ..)| record == DESTROY_AD || Some(*own) == old),
                    );
                    ad.extend(
                        (record == SET)
                            .then(|| self.intern(&format!("{name} = {value}"), number))
                            .flatten(),
                    );
                }
                _ => self.not_checked.push(NotChecked::at(
                    file,
                    number.into(),
                    "A line that is no record of a queue.",
                )),
            }
        }
        let first = self.ads.len();
        for (&(cluster, job), own) in &ads {
            let shared = ads.get(&(cluster, CLUSTER)).into_iter().flatten();
            match cluster > 0 && job >= 0 && !own.is_empty() {
                true => self.push(Role::Job, file, 0, shared.chain(own).copied().collect()),
                false => past.extend(own),
            }
        }
        // The schedd parses a value although no job has it in the end.
        let held: HashSet<_> = self.ads[first..].iter().flat_map(Ad::line_ids).collect();
        past.retain(|(_, id, _)| !self.line(*id).is_plain && !held.contains(id));
        past.sort_unstable_by_key(|(_, id, number)| (*id, *number));
        past.dedup_by_key(|(_, id, _)| *id);
        past.into_iter().for_each(|line| self.push(Role::Record, file, 0, vec![line]));
        Ok(())
    }
}
