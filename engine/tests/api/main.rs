//! The crate as its users call it. These tests need no libclassad, and are one program so that they
//! link once.

#[cfg(feature = "xml")]
mod answers;
mod building;
mod errors;
#[cfg(feature = "xml")]
mod library;
mod pools;
#[cfg(all(feature = "gzip", feature = "xml"))]
mod reading;
mod releases;
#[cfg(feature = "serde")]
mod serde;
mod trees;
#[cfg(feature = "xml")]
mod warnings;

/// The rows of a table of `program<TAB>answer`.
fn rows(table: &str) -> impl Iterator<Item = (&str, &str)> {
    table.lines().filter(|line| !line.starts_with('#')).map(|line| line.split_once('\t').unwrap())
}

/// An ad `[a = …]` for each accepted row of the table of expressions.
fn sample_ads() -> Vec<classad::Ad> {
    let rows = rows(include_str!("../answers/expressions.tsv"));
    let ads: Vec<_> = rows.filter_map(|(text, _)| format!("[a={text}]").parse().ok()).collect();
    assert!(ads.len() > 150);
    ads
}
