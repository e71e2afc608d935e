//! Starts a release of libclassad in the best way that it can be had.

use anyhow::Result;
use classad_oracle::{Installation, has_no_headers, others_of_its_series, series_of};

use super::libclassad::Libclassad;
use super::{Engine, Spec, start_classad2};

fn through_python(release: &str) -> Result<Box<dyn Engine>> {
    let engine = start_classad2(release)?;
    eprintln!(
        "note: no headers of libclassad {} are at hand, so only Python's classad2 can be \
         asked. That has fewer operations, and shows no stacks, lines, leaks or bad memory",
        engine.identity().version
    );
    Ok(engine)
}

fn through_the_shim(release: &str, installation: Installation) -> Result<Box<dyn Engine>> {
    Ok(Box::new(Libclassad::start(Spec::Release(release.into()).to_string(), installation)?))
}

/// The makers keep only the last few wheels of a series, so a release that cannot be fetched is served
/// by the nearest that can.
pub fn start(release: &str) -> Result<Box<dyn Engine>> {
    let error = match has_no_headers(release) {
        true => match through_python(release) {
            Ok(engine) => return Ok(engine),
            Err(error) => error,
        },
        false => match Installation::release(release) {
            Ok(installation) => return through_the_shim(release, installation),
            Err(error) => error.into(),
        },
    };
    let Some(others) = others_of_its_series(release) else { return Err(error) };
    let fetched = others.iter().find_map(|other| Some((other, Installation::release(other).ok()?)));
    let engine = match fetched {
        Some((other, installation)) => through_the_shim(other, installation)?,
        None => through_python(series_of(release)).map_err(|_| error)?,
    };
    let version = engine.identity().version;
    eprintln!("note: {release} cannot be fetched, so {version} of the same series takes its place");
    Ok(engine)
}
