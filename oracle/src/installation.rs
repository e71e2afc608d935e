//! A libclassad on this machine: a release as its makers shipped it, or somebody's own build.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::binary::Binary;
use crate::layout::{Layout, Wanted};
use crate::{Error, REFERENCE, cache_directory};

/// The fingerprints of conda-forge's builds of the known releases. A copy of one is that release,
/// wherever it lies.
const STOCK: [u32; 4] = [0x5af0_4938, 0x7eb7_f15a, 0xa55a_40e7, 0x20b1_19d2];

#[derive(Clone, Debug)]
pub struct Installation {
    pub(crate) prefix: PathBuf,
    pub(crate) library: PathBuf,
    pub(crate) utilities: Option<PathBuf>,
    pub(crate) headers: PathBuf,
    folders: Vec<PathBuf>,
    /// The library and the utilities, each with the name that the loader knows it by.
    pub(crate) sonames: Vec<(String, PathBuf)>,
    pub(crate) build: Option<String>,
    pub(crate) is_sanitized: bool,
    pub(crate) has_old_strings: bool,
    /// A sanitizer's runtime that has to be loaded first.
    pub(crate) preload: Option<PathBuf>,
}

fn named_reference() -> Option<OsString> {
    env::var_os("CLASSAD_PREFIX").filter(|prefix| !prefix.is_empty())
}

/// Whether the user has put a library of their own in the place of the reference.
pub fn is_reference_named() -> bool {
    named_reference().is_some()
}

impl Installation {
    /// The one that `CLASSAD_PREFIX` names, or else the reference release.
    pub fn reference() -> Result<Installation, Error> {
        match named_reference() {
            Some(prefix) => Installation::at(Path::new(&prefix)),
            None => Installation::release(REFERENCE),
        }
    }

    /// `place` is a prefix, a build tree or a library, with the options of docs/builds.md after it.
    pub fn at(place: &Path) -> Result<Installation, Error> {
        let wanted = Wanted::parse(place);
        let Layout { prefix, library, utilities, headers, folders } = Layout::find(&wanted)?;
        let files = [&library].into_iter().chain(&utilities);
        let binaries: Vec<_> =
            files.clone().map(|file| Binary::read(file)).collect::<Result<_, _>>()?;
        let mut checksum = crc32fast::Hasher::new();
        checksum.update(&fs::read(&library).map_err(Error::at(&library))?);
        binaries[1..].iter().for_each(|more| checksum.update(&more.checksum_of_code.to_le_bytes()));
        let fingerprint = checksum.finalize();
        let needed =
            binaries.iter().find_map(|binary| binary.allocator.as_ref().map(PathBuf::from));
        let preload = wanted.place("preload").or(needed);
        if preload.is_none() && binaries.iter().any(|binary| binary.lacks_runtime) {
            return Err(Error::Install(format!(
                "{} is built with a sanitizer, and does not name its runtime. Add it, as in\n  \
                 libclassad:PATH,preload=$(clang -print-file-name=libclang_rt.asan-{}.so)",
                wanted.path.display(),
                env::consts::ARCH
            )));
        }
        let is_sanitized = preload.is_some() || binaries.iter().any(|binary| binary.is_sanitized);
        let has_old_strings = binaries[0].has_old_strings;
        let named = |(binary, file): (Binary, &PathBuf)| {
            let own = || Some(file.file_name()?.to_str()?.into());
            Some((binary.soname.or_else(own)?, file.clone()))
        };
        let sonames = binaries.into_iter().zip(files).filter_map(named).collect();
        let build = match wanted.option("name") {
            Some(name) => Some(checked_name(name)?),
            None => (!STOCK.contains(&fingerprint)).then(|| format!("{fingerprint:08x}")),
        };
        Ok(Installation {
            prefix,
            library,
            utilities,
            headers,
            folders,
            sonames,
            build,
            is_sanitized,
            has_old_strings,
            preload,
        })
    }

    pub fn prefix(&self) -> &Path {
        &self.prefix
    }

    pub fn headers(&self) -> &Path {
        &self.headers
    }

    /// libclassad, and then libcondor_utils if it is there.
    pub fn libraries(&self) -> impl Iterator<Item = &Path> {
        [&self.library].into_iter().chain(&self.utilities).map(PathBuf::as_path)
    }

    /// The folder that holds the library.
    pub fn library_directory(&self) -> &Path {
        self.library.parent().unwrap_or(&self.prefix)
    }

    /// What tells it from the other builds of its version. A release has no such name.
    pub fn build_name(&self) -> Option<&str> {
        self.build.as_deref()
    }

    /// Whether code that calls it needs `-D_GLIBCXX_USE_CXX11_ABI=0`.
    pub fn has_old_strings(&self) -> bool {
        self.has_old_strings
    }

    pub fn is_sanitized(&self) -> bool {
        self.is_sanitized
    }

    /// For the loader, which looks for a library by its soname and would otherwise find none, or
    /// another build, in place of a file that has been renamed.
    pub(crate) fn search_path(&self) -> Result<Vec<PathBuf>, Error> {
        let mut folders = self.folders.clone();
        for (soname, file) in &self.sonames {
            let first = folders.iter().find_map(|folder| folder.join(soname).canonicalize().ok());
            if first.as_ref() != Some(file) {
                let key = crc32fast::hash(file.as_os_str().as_encoded_bytes());
                let links = cache_directory()?.join(format!("links-{key:08x}"));
                fs::create_dir_all(&links).map_err(Error::at(&links))?;
                // It is there already, or else loading fails and says so.
                let _ = std::os::unix::fs::symlink(file, links.join(soname));
                folders.insert(0, links);
            }
        }
        let inherited = env::var_os("LD_LIBRARY_PATH").filter(|_| self.build.is_some());
        folders
            .extend(inherited.iter().flat_map(env::split_paths).filter(|path| path.is_absolute()));
        Ok(folders)
    }
}

/// It becomes a part of the names of folders and of commands.
fn checked_name(name: &str) -> Result<String, Error> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    match !name.is_empty() && name.bytes().all(is_plain) {
        true => Ok(name.into()),
        false => {
            Err(Error::Install("a build's name has only letters, digits, `.`, `_` and `-`".into()))
        }
    }
}
