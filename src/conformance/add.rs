//! Starts an entry from a finding. No engine's answer goes into it: the expected values are
//! left blank, and the loader refuses the entry until its author has filled them in.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value as Json, json};

use super::entry::{ABOUT, About, EXPECTED, INPUT, NAME_RULE, PARTNER, Status, is_entry_name};
use super::json::Object;
use crate::files::write_atomically;
use crate::ledger;
use crate::model::{Op, Program};
use crate::text::printable;

/// Returns the new folder.
pub fn add(
    corpus: &Path,
    finding: &ledger::Entry<'_>,
    name: Option<String>,
    source: Option<String>,
) -> Result<PathBuf> {
    let program = finding.first_case().program()?;
    let (op, form) = (program.settings.op, program.settings.form);
    ensure!(
        [Op::Evaluate, Op::Match, Op::printing(form)].contains(&op),
        "this finding needs op={op}; an entry evaluates or matches ads, and prints them in their own form"
    );
    ensure!(!program.settings.cache, "this finding needs the cache, which an entry cannot ask for");
    let signature = finding.signature.to_string();
    let name = name.unwrap_or_else(|| name_for(&signature));
    ensure!(is_entry_name(name.as_bytes()), "`{}` will not do: {NAME_RULE}", printable(&name));

    let settings = program.settings.with(Op::Evaluate, form);
    let (input, partner) = program.ads();
    let (input, partner) = (Program::new(&settings, input), Program::new(&settings, partner));
    let description = format!("From the finding {signature}.");
    let about = About {
        description,
        source: source.unwrap_or_default(),
        status: Status::Provisional,
        since: None,
        until: None,
    };
    let values = match op {
        Op::Match => json!({
            "left": {"ad": blanks(&input)}, "right": {"ad": blanks(&partner)},
            "leftMatchesRight": null, "rightMatchesLeft": null, "symmetricMatch": null,
        }),
        _ => blanks(&input).into(),
    };
    let mut files = vec![
        (ABOUT, format!("{:#}\n", json!(about)).into_bytes()),
        (INPUT, input.to_bytes()),
        (EXPECTED, format!("{:#}\n", json!({"values": values})).into_bytes()),
    ];
    files.extend((op == Op::Match).then_some((PARTNER, partner.text)));

    let folder = corpus.join(name);
    ensure!(!folder.exists(), "{} exists; choose another --name", folder.display());
    fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
    files.iter().try_for_each(|(file, content)| write_atomically(&folder.join(file), content))?;
    Ok(folder)
}

pub fn name_for(signature: &str) -> String {
    let words = signature
        .split(|character: char| !character.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_lowercase()
}

/// A `null` for each attribute, if the ad parses.
fn blanks(ad: &Program) -> Object {
    let parsed =
        classad::Ad::parse(&ad.text, ad.settings.form.native(), &ad.settings.native()).ok();
    parsed
        .iter()
        .flat_map(|ad| ad.names())
        .map(|name| (String::from_utf8_lossy(name).into(), Json::Null))
        .collect()
}
