//! The releases of libclassad, and where each is to be had.

use std::ops::RangeInclusive;

/// The release whose answers the Rust engine gives.
pub const REFERENCE: &str = "25.7.2";
/// The releases from conda-forge that the shim is tested with, oldest first.
pub const KNOWN_RELEASES: [&str; 4] = ["23.0.3", "24.0.10", "24.12.4", REFERENCE];

/// Releases that conda-forge lacks, and whose library the makers' wheel has. A wheel has no headers,
/// so each row names the release on conda-forge that has the same ones.
const WHEELS: [([u32; 2], RangeInclusive<u32>, &str); 4] = [
    ([23, 0], 4..=28, "23.0.3"),
    ([24, 0], 11..=24, "24.0.10"),
    ([24, 12], 5..=24, "24.12.4"),
    ([25, 0], 1..=14, "24.12.4"),
];
/// The last wheel of each series whose headers cannot be had. From 25.13.2 no earlier ones fit.
const WITHOUT_HEADERS: [&str; 5] = ["25.10.1", "25.11.0", "25.12.2", "25.13.2", "25.14.1"];

pub(crate) fn numbers(release: &str) -> Option<[u32; 3]> {
    let number = |part: &str| part.parse().ok().filter(|_| !part.starts_with('+'));
    release.split('.').map(number).collect::<Option<Vec<_>>>()?.try_into().ok()
}

/// The releases that the shim is known to work with, oldest first.
pub fn working_releases() -> Vec<String> {
    let last = |([major, minor], patches, _): &([u32; 2], RangeInclusive<u32>, &str)| {
        format!("{major}.{minor}.{}", patches.end())
    };
    let mut all: Vec<_> = WHEELS.iter().map(last).chain(KNOWN_RELEASES.map(Into::into)).collect();
    all.sort_by_key(|release| numbers(release));
    all
}

/// `25.0` for `25.0.14`.
pub fn series_of(release: &str) -> &str {
    release.rsplit_once('.').map_or(release, |(series, _)| series)
}

/// The other working releases of its series, the nearest first. `None` if the series is unknown.
pub fn others_of_its_series(release: &str) -> Option<Vec<String>> {
    let ([.., patch], series) = (numbers(release)?, series_of(release));
    let mut others = working_releases();
    others.retain(|other| series_of(other) == series && other != release);
    others.sort_by_key(|other| numbers(other).map(|[.., own]| own.abs_diff(patch)));
    (newest_of(series) != series).then_some(others)
}

/// For a series such as `25.0`, its newest known release. Anything else stays as it is.
pub fn newest_of(series: &str) -> String {
    let mut all = working_releases().into_iter().chain(WITHOUT_HEADERS.map(Into::into));
    all.rfind(|release| series_of(release) == series).unwrap_or_else(|| series.into())
}

/// For a release that is taken from its wheel, the release whose headers fit it.
pub(crate) fn headers_for_wheel(release: &str) -> Option<&'static str> {
    let [major, minor, patch] = numbers(release)?;
    let fits = |(series, patches, _): &&([u32; 2], RangeInclusive<u32>, &str)| {
        *series == [major, minor] && patches.contains(&patch)
    };
    WHEELS.iter().find(fits).map(|(.., headers)| *headers)
}

/// Whether conda-forge is known not to have it, nor headers that fit.
pub(crate) fn has_no_published_headers(release: &str) -> bool {
    let is_later = |[major, minor, patch]: [u32; 3]| {
        WHEELS
            .iter()
            .any(|(series, patches, _)| *series == [major, minor] && patch > *patches.end())
    };
    WITHOUT_HEADERS.contains(&release) || numbers(release).is_some_and(is_later)
}
