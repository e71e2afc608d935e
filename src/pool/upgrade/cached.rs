//! What changes in a configured attribute only with libclassad's expression cache, through which a
//! daemon puts expressions into its ads.

use anyhow::Result;

use super::config::{Author, Configuration, Statement};
use super::examine::{Examined, Examiner, Finding};
use super::references::name_in_its_ad;
use super::words::{has_nested_ad, is_plain_value};

/// The values of a statement that a daemon may read through the cache.
fn cached_values<'s>(statement: &'s Statement, configuration: &Configuration) -> Vec<&'s str> {
    let is_cached = configuration.has_cache()
        && statement.author != Author::Htcondor
        && statement.only_in().is_none()
        && name_in_its_ad(statement).is_some();
    let texts = statement.values.iter().map(|value| value.text.trim());
    texts.filter(|text| is_cached && !is_plain_value(text)).collect()
}

/// A value that changes with the cache off as well is left to the other checks.
pub fn change_of(
    examiner: &mut Examiner,
    statement: &Statement,
    configuration: &Configuration,
) -> Result<Option<Finding>> {
    for text in cached_values(statement, configuration) {
        if matches!(examiner.examine(text)?, Examined::Same)
            && let Some(finding) = examiner.computed_otherwise_if_cached(text)?
        {
            return Ok(Some(finding));
        }
    }
    Ok(None)
}

pub fn has_nested_ads(configuration: &Configuration) -> bool {
    let statements = configuration.statements.iter();
    statements.flat_map(|own| cached_values(own, configuration)).any(has_nested_ad)
}
