//! Whether two expressions differ, for a terminal.

use std::io::{self, Write};

use super::finding::write_rows;
use crate::pool::upgrade::{Equivalence, Witness};
use crate::pool::witness::Turn;
use crate::text::{clipped, counted, printable};

const LONGEST_PART: usize = 300;

/// A witness with what it means to HTCondor, if that is more than another value.
pub(super) fn with_turn(witness: &Witness) -> String {
    match witness.turn {
        Some(Turn::NowTrue) => format!("now true, was not, {}", witness.text),
        Some(Turn::NoLongerTrue) => format!("was true, now not, {}", witness.text),
        Some(Turn::Otherwise) | None => witness.text.clone(),
    }
}

pub fn write_equivalence(out: &mut impl Write, found: &Equivalence) -> io::Result<()> {
    let tried = counted(found.tried, "set");
    if found.witness.is_some() {
        writeln!(out, "They differ.")?;
        return found
            .witnesses
            .iter()
            .try_for_each(|witness| writeln!(out, "  {}", with_turn(witness)));
    }
    if found.unreached.is_empty() && found.tried == 1 {
        return writeln!(
            out,
            "no difference found: the two are the same once constants are folded"
        );
    }
    if found.unreached.is_empty() {
        return writeln!(
            out,
            "no difference found in {tried} of values, with each changed part tried both ways; that is no proof"
        );
    }
    writeln!(
        out,
        "Cannot tell. They agree on {tried} of values, but no difference in this part reached the result:"
    )?;
    for part in &found.unreached {
        let [old, new] = part.each_ref().map(|text| printable(clipped(text.clone(), LONGEST_PART)));
        write_rows(out, &[("old", old), ("new", new)])?;
    }
    Ok(())
}
