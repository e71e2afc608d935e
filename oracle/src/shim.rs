//! Compiles the embedded shim against a release, once.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::install::lock;
use crate::{Error, Installation, cache_directory};

const SOURCES: [(&str, &str); 12] = [
    ("twins.h", include_str!("../shim/twins.h")),
    ("attributes.h", include_str!("../shim/attributes.h")),
    ("edit.h", include_str!("../shim/edit.h")),
    ("match.h", include_str!("../shim/match.h")),
    ("print.h", include_str!("../shim/print.h")),
    ("read.h", include_str!("../shim/read.h")),
    ("clock.h", include_str!("../shim/clock.h")),
    ("shim.cc", include_str!("../shim/shim.cc")),
    ("shim.h", include_str!("../shim/shim.h")),
    ("encode.h", include_str!("../shim/encode.h")),
    ("poison.h", include_str!("../shim/poison.h")),
    ("tree.h", include_str!("../shim/tree.h")),
];

/// Appends the file's checksum, which the dynamic loader ignores.
fn seal(shim: &Path) -> io::Result<()> {
    let checksum = Sha256::digest(fs::read(shim)?);
    File::options().append(true).open(shim)?.write_all(&checksum)
}

/// A full disk or a broken copy of the cache leaves a shim that crashes whatever loads it.
fn is_intact(shim: &Path) -> bool {
    let bytes = fs::read(shim).unwrap_or_default();
    bytes.split_last_chunk::<32>().is_some_and(|(code, sum)| Sha256::digest(code)[..] == *sum)
}

impl Installation {
    /// The compiled shim. It has no path built in, so it can travel with the library.
    pub fn shim(&self) -> Result<PathBuf, Error> {
        let size = fs::metadata(&self.library).map_err(Error::at(&self.library))?.len();
        let mut hash = Sha256::new();
        SOURCES.iter().for_each(|(_, source)| hash.update(source));
        hash.update(format!("{:?} {size}", self.library.file_name()));
        hash.update(self.utilities().is_some().to_string());
        let key: String = hash.finalize()[..8].iter().map(|byte| format!("{byte:02x}")).collect();
        let (cache, name) = (cache_directory()?, format!("shim-{key}"));
        let shim = cache.join(format!("{name}.so"));
        if !is_intact(&shim) {
            let _lock = lock(&cache, &name)?;
            if !is_intact(&shim) {
                eprintln!("Compiling the shim for {}", self.prefix.display());
                let folder = tempfile::tempdir_in(&cache).map_err(Error::at(&cache))?;
                let built = self.compile(folder.path())?;
                seal(&built).map_err(Error::at(&built))?;
                fs::rename(built, &shim).map_err(Error::at(&shim))?;
            }
        }
        Ok(shim)
    }

    pub(crate) fn utilities(&self) -> Option<PathBuf> {
        let files = fs::read_dir(self.library_directory()).ok()?.flatten();
        let wanted = |name: &str| name.starts_with("libcondor_utils") && name.ends_with(".so");
        files
            .filter(|file| file.file_name().to_str().is_some_and(wanted))
            .map(|file| file.path())
            .min()
    }

    fn compile(&self, folder: &Path) -> Result<PathBuf, Error> {
        for (name, source) in SOURCES {
            fs::write(folder.join(name), source).map_err(Error::at(folder))?;
        }
        let failed = |output: String| Error::Compile { prefix: self.prefix.clone(), output };
        let target = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
        let mut build = cc::Build::new();
        build.cpp(true).std("c++20").opt_level(2).debug(false).target(&target).host(&target);
        build.cargo_metadata(false).cargo_warnings(false).out_dir(folder);
        let compiler = build.try_get_compiler().map_err(|error| failed(error.to_string()))?;
        let built = folder.join("shim.so");
        let mut command = compiler.to_command();
        command
            .args(["-shared", "-fno-sanitize=all", "-Wl,--no-as-needed,-z,defs", "-o"])
            .arg(&built);
        // `-idirafter`, since `-isystem /usr/include` would break the standard headers.
        let include = if self.prefix == Path::new("/usr") { "-idirafter" } else { "-isystem" };
        command.arg(include).arg(self.prefix.join("include")).arg(folder.join("shim.cc"));
        command.arg(&self.library).args(self.utilities()).arg("-ldl");
        let output = command.output().map_err(|error| failed(error.to_string()))?;
        let complaint = String::from_utf8_lossy(&output.stderr).into_owned();
        if output.status.success() { Ok(built) } else { Err(failed(complaint)) }
    }
}
