//! Finding a release of libclassad, and fetching it from conda-forge on first use.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::Error;

/// The release whose answers the Rust engine gives.
pub const REFERENCE: &str = "25.7.2";
/// The releases that the shim is tested with, oldest first.
pub const KNOWN_RELEASES: [&str; 4] = ["23.0.3", "24.0.10", "24.12.4", REFERENCE];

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

fn numbers(release: &str) -> Option<Vec<u32>> {
    let number = |part: &str| part.parse().ok().filter(|_| !part.starts_with('+'));
    release.split('.').map(number).collect::<Option<Vec<_>>>().filter(|parts| parts.len() == 3)
}

/// Waits for other processes that are making the same thing.
pub(crate) fn lock(cache: &Path, name: &str) -> Result<File, Error> {
    let path = cache.join(format!("{name}.lock"));
    let locked = fs::create_dir_all(cache).and_then(|()| File::create(&path));
    locked.and_then(|file| file.lock().map(|()| file)).map_err(Error::at(path))
}

/// A libclassad on this machine.
#[derive(Clone, Debug)]
pub struct Installation {
    pub(crate) prefix: PathBuf,
    pub(crate) library: PathBuf,
}

impl Installation {
    /// The one that `CLASSAD_PREFIX` names, or else the reference release.
    pub fn reference() -> Result<Installation, Error> {
        match env::var_os("CLASSAD_PREFIX").filter(|prefix| !prefix.is_empty()) {
            Some(prefix) => Installation::at(Path::new(&prefix)),
            None => Installation::release(REFERENCE),
        }
    }

    pub fn at(prefix: &Path) -> Result<Installation, Error> {
        let directories = ["lib", "lib64", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu"];
        let library = directories
            .iter()
            .find_map(|lib| prefix.join(lib).join("libclassad.so").canonicalize().ok());
        match (library, prefix.canonicalize()) {
            (Some(library), Ok(prefix)) if prefix.join("include/classad/classad.h").exists() => {
                Ok(Installation { prefix, library })
            }
            _ => Err(Error::Install(format!(
                "no libclassad in {}: it needs lib/libclassad.so and include/classad/classad.h",
                prefix.display()
            ))),
        }
    }

    pub fn release(release: &str) -> Result<Installation, Error> {
        if numbers(release).is_none() {
            return Err(unavailable(release, "that is not a version number"));
        }
        let (cache, name) = (cache_directory()?, format!("libclassad-{release}"));
        let prefix = cache.join(&name);
        let marker = prefix.join(COMPLETE);
        if !marker.exists() {
            let _lock = lock(&cache, &name)?;
            if !marker.exists() {
                fetch(release, &prefix)?;
                fs::write(&marker, "").map_err(Error::at(&marker))?;
            }
        }
        Installation::at(&prefix)
    }

    pub fn prefix(&self) -> &Path {
        &self.prefix
    }

    /// The folder that holds the library and what it needs.
    pub fn library_directory(&self) -> &Path {
        self.library.parent().unwrap_or(&self.prefix)
    }
}

fn unavailable(release: &str, cause: &str) -> Error {
    let known = KNOWN_RELEASES.join(", ");
    Error::Install(format!(
        "cannot install libclassad {release}: {cause}\nThese releases work: {known}"
    ))
}

fn fetch(release: &str, prefix: &Path) -> Result<(), Error> {
    let on_path = |name: &&str| {
        env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .any(|dir| dir.join(name).is_file())
    };
    let client = ["micromamba", "mamba", "conda"].into_iter().find(on_path).ok_or_else(|| {
        Error::Install(format!(
            "libclassad {release} is not installed, and there is no conda client to fetch it with.\n\
             Install micromamba, mamba or conda; or set CLASSAD_PREFIX to a folder that has \
             conda-forge's htcondor-classads and libcondor_utils"
        ))
    })?;
    eprintln!("Installing libclassad {release} from conda-forge into {}", prefix.display());
    if prefix.exists() {
        fs::remove_dir_all(prefix).map_err(Error::at(prefix))?;
    }
    // With `--quiet`, micromamba says nothing even when it fails.
    let output = Command::new(client)
        .args(["create", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"])
        .arg(prefix)
        .args(
            ["htcondor-classads", "libcondor_utils"].map(|package| format!("{package}=={release}")),
        )
        .stdin(Stdio::null())
        .output()
        .map_err(Error::at(client))?;
    if output.status.success() {
        return Ok(());
    }
    // Standard output is progress, and matters only if there is nothing else.
    let said = if output.stderr.trim_ascii().is_empty() { output.stdout } else { output.stderr };
    let cause = format!("{client} failed ({})\n{}", output.status, String::from_utf8_lossy(&said));
    Err(unavailable(release, cause.trim()))
}
