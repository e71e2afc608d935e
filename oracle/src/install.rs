//! Fetches a release of libclassad on first use, from conda-forge or from the makers' wheel.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::layout::{LIBRARY_FOLDERS, headers_in};
use crate::releases::{has_no_published_headers, headers_for_wheel, numbers};
use crate::{Error, Installation, KNOWN_RELEASES, newest_of, working_releases};

/// Written last, so that an interrupted installation is started again. `./dev` knows it too.
const COMPLETE: &str = ".complete";

/// Where releases and compiled shims are kept.
pub fn cache_directory() -> Result<PathBuf, Error> {
    let set = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let directory = set("CLASSAD_DIFF_CACHE")
        .or_else(|| Some(set("XDG_CACHE_HOME")?.join("classad-diff")))
        .or_else(|| Some(set("HOME")?.join(".cache/classad-diff")))
        .ok_or_else(|| {
            Error::Install("HOME is not set; set CLASSAD_DIFF_CACHE to a folder".into())
        })?;
    std::path::absolute(&directory).map_err(Error::at(directory))
}

/// The releases in the cache, oldest first.
pub fn installed_releases() -> Result<Vec<String>, Error> {
    let entries = fs::read_dir(cache_directory()?).into_iter().flatten().flatten();
    let mut releases: Vec<String> = entries
        .filter(|entry| entry.path().join(COMPLETE).exists())
        .filter_map(|entry| Some(entry.file_name().to_str()?.strip_prefix("libclassad-")?.into()))
        .collect();
    releases.sort_by_key(|release| numbers(release));
    Ok(releases)
}

/// Waits for other processes that are making the same thing.
pub(crate) fn lock(cache: &Path, name: &str) -> Result<File, Error> {
    let path = cache.join(format!("{name}.lock"));
    let locked = fs::create_dir_all(cache).and_then(|()| File::create(&path));
    locked.and_then(|file| file.lock().map(|()| file)).map_err(Error::at(path))
}

pub(crate) fn on_path(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    env::split_paths(&path).map(|folder| folder.join(name)).find(|file| file.is_file())
}

/// A folder of the cache, which `fill` makes if it is not there whole.
fn cached(name: &str, fill: impl FnOnce(&Path) -> Result<(), Error>) -> Result<PathBuf, Error> {
    let cache = cache_directory()?;
    let (folder, marker) = (cache.join(name), cache.join(name).join(COMPLETE));
    if !marker.exists() {
        let _lock = lock(&cache, name)?;
        if !marker.exists() {
            if folder.exists() {
                fs::remove_dir_all(&folder).map_err(Error::at(&folder))?;
            }
            fill(&folder)?;
            fs::write(&marker, "").map_err(Error::at(&marker))?;
        }
    }
    Ok(folder)
}

/// The headers of a distribution's development package, if that is of this very release. Only the name
/// of its library tells.
fn development_headers(release: &str) -> Option<PathBuf> {
    let named = env::var_os("CLASSAD_DEVELOPMENT_PREFIX").filter(|prefix| !prefix.is_empty());
    let prefix = PathBuf::from(named.unwrap_or("/usr".into()));
    let is_its_library = |folder: &&str| {
        let target = fs::read_link(prefix.join(folder).join("libclassad.so"));
        target.is_ok_and(|file| file.ends_with(format!("libclassad.so.{release}")))
    };
    LIBRARY_FOLDERS.iter().any(is_its_library).then(|| headers_in(&prefix))?
}

/// Whether a release can be asked only through Python.
pub fn has_no_headers(release: &str) -> bool {
    has_no_published_headers(release)
        && development_headers(release).is_none()
        && !installed_releases().is_ok_and(|all| all.iter().any(|own| own == release))
}

impl Installation {
    /// `release` may be a series, such as `25.0`.
    pub fn release(release: &str) -> Result<Installation, Error> {
        let release = &newest_of(release);
        if numbers(release).is_none() {
            return Err(unavailable(release, "that is not a version number, nor a known series"));
        }
        let own = development_headers(release).filter(|_| !KNOWN_RELEASES.contains(&&**release));
        let prefix = cached(&format!("libclassad-{release}"), |prefix| {
            match (own, headers_for_wheel(release)) {
                (Some(headers), _) => from_wheel(release, &headers, prefix),
                (None, Some(other)) => {
                    from_wheel(release, &Installation::release(other)?.headers, prefix)
                }
                (None, None) => from_conda_forge(release, prefix),
            }
        })?;
        let mut installation = Installation::at(&prefix)?;
        installation.build = None;
        Ok(installation)
    }
}

/// The folder that has the makers' Python modules of a release or a series, for this machine's `python3`.
pub fn python_package(release: &str) -> Result<PathBuf, Error> {
    cached(&format!("htcondor-{release}"), |folder| unpack_wheel(release, folder, &[]))
}

fn unavailable(release: &str, cause: &str) -> Error {
    let known = working_releases().join(", ");
    Error::Install(format!(
        "cannot install libclassad {release}: {cause}\nThese releases work: {known}"
    ))
}

fn run_installer(release: &str, name: &str, command: &mut Command) -> Result<(), Error> {
    let output = (command.stdin(Stdio::null()).output())
        .map_err(|error| unavailable(release, &format!("cannot run {name}: {error}")))?;
    if output.status.success() {
        return Ok(());
    }
    // Standard output is progress, and matters only if there is nothing else.
    let said = if output.stderr.trim_ascii().is_empty() { output.stdout } else { output.stderr };
    let cause = format!("{name} failed ({})\n{}", output.status, String::from_utf8_lossy(&said));
    Err(unavailable(release, cause.trim()))
}

fn from_conda_forge(release: &str, prefix: &Path) -> Result<(), Error> {
    let client = ["micromamba", "mamba", "conda"].into_iter().find(|name| on_path(name).is_some());
    let client = client.ok_or_else(|| {
        Error::Install(format!(
            "libclassad {release} is not installed, and there is no conda client to fetch it with.\n\
             Install micromamba, mamba or conda; or set CLASSAD_PREFIX to a folder that has \
             conda-forge's htcondor-classads and libcondor_utils"
        ))
    })?;
    eprintln!("Installing libclassad {release} from conda-forge into {}", prefix.display());
    // With `--quiet`, micromamba says nothing even when it fails.
    let mut command = Command::new(client);
    command.args([
        "create",
        "--yes",
        "--override-channels",
        "--channel",
        "conda-forge",
        "--prefix",
    ]);
    let packages =
        ["htcondor-classads", "libcondor_utils"].map(|name| format!("{name}=={release}"));
    run_installer(release, client, command.arg(prefix).args(packages))
}

fn unpack_wheel(release: &str, folder: &Path, options: &[&str]) -> Result<(), Error> {
    on_path("python3")
        .ok_or_else(|| unavailable(release, "there is no python3 to fetch its wheel with"))?;
    eprintln!("Installing the wheel of htcondor {release} into {}", folder.display());
    let any_patch = if numbers(release).is_some() { "" } else { ".*" };
    let mut pip = Command::new("python3");
    pip.args([
        "-m",
        "pip",
        "install",
        "--quiet",
        "--retries=1",
        "--no-deps",
        "--no-compile",
        "--only-binary=:all:",
    ]);
    pip.args(options).arg("--target").arg(folder).arg(format!("htcondor=={release}{any_patch}"));
    run_installer(release, "python3 -m pip", &mut pip)
}

fn from_wheel(release: &str, headers: &Path, prefix: &Path) -> Result<(), Error> {
    let to = prefix.join("include/classad");
    // The library is the same in each Python's wheel, and every release has one for 3.11.
    unpack_wheel(release, prefix, &["--python-version=3.11"])?;
    let arrange = || {
        fs::rename(prefix.join("htcondor.libs"), prefix.join("lib"))?;
        fs::create_dir_all(&to)?;
        fs::read_dir(headers.join("classad"))?.try_for_each(|header| {
            header.and_then(|header| fs::copy(header.path(), to.join(header.file_name()))).map(drop)
        })
    };
    arrange().map_err(Error::at(prefix))
}
