//! Compiles the embedded shim once for each set of headers, and links it once for each name of the library.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::install::lock;
use crate::{Error, Installation, cache_directory};

const SOURCES: [(&str, &str); 17] = [
    ("leaks.h", include_str!("../shim/leaks.h")),
    ("match_checks.h", include_str!("../shim/match_checks.h")),
    ("self_checks.h", include_str!("../shim/self_checks.h")),
    ("twins.h", include_str!("../shim/twins.h")),
    ("attributes.h", include_str!("../shim/attributes.h")),
    ("edit.h", include_str!("../shim/edit.h")),
    ("built_in.h", include_str!("../shim/built_in.h")),
    ("withheld.h", include_str!("../shim/withheld.h")),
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

/// Of a compiler's errors. The wrong headers give hundreds.
const MOST_LINES: usize = 12;

/// Appends the file's checksum, which the linker and the loader ignore.
fn seal(shim: &Path) -> io::Result<()> {
    let checksum = Sha256::digest(fs::read(shim)?);
    File::options().append(true).open(shim)?.write_all(&checksum)
}

/// A full disk or a broken copy of the cache leaves a shim that crashes whatever loads it.
fn is_intact(shim: &Path) -> bool {
    let bytes = fs::read(shim).unwrap_or_default();
    bytes.split_last_chunk::<32>().is_some_and(|(code, sum)| Sha256::digest(code)[..] == *sum)
}

/// A file of the cache, which `make` writes to the path that it is given unless it is there whole.
fn cached(
    key: &Sha256,
    extension: &str,
    make: impl FnOnce(&Path) -> Result<(), Error>,
) -> Result<PathBuf, Error> {
    let key: String =
        key.clone().finalize()[..8].iter().map(|byte| format!("{byte:02x}")).collect();
    let (cache, name) = (cache_directory()?, format!("shim-{key}"));
    let file = cache.join(&name).with_extension(extension);
    if !is_intact(&file) {
        let _lock = lock(&cache, &name)?;
        if !is_intact(&file) {
            let folder = tempfile::tempdir_in(&cache).map_err(Error::at(&cache))?;
            let made = folder.path().join("shim").with_extension(extension);
            make(&made)?;
            seal(&made).and_then(|()| fs::rename(&made, &file)).map_err(Error::at(&file))?;
        }
    }
    Ok(file)
}

impl Installation {
    /// The compiled shim. It has no path built in, so it can travel with the library.
    pub fn shim(&self) -> Result<PathBuf, Error> {
        let of_object = self.hash_of_sources().map_err(Error::at(&self.headers))?;
        // All that it keeps of the libraries is their names, so it serves every build that has those.
        let names: Vec<_> = self.sonames.iter().map(|(soname, _)| soname).collect();
        let of_shim = of_object.clone().chain_update(format!("{names:?}"));
        cached(&of_shim, "so", |shim| {
            eprintln!("Compiling the shim for {}", self.prefix.display());
            let object = cached(&of_object, "o", |object| self.compile(object))?;
            self.run_compiler(shim, |link| {
                link.args(["-shared", "-Wl,--no-as-needed,-z,defs"]).arg(object);
                // Given by its path, a library without a soname would be loaded from there for ever.
                for file in self.libraries() {
                    let mut name = OsString::from("-l:");
                    name.extend(file.file_name());
                    link.arg("-L").args(file.parent()).arg(name);
                }
                link.arg("-ldl");
            })
        })
    }

    fn hash_of_sources(&self) -> io::Result<Sha256> {
        let mut hash = Sha256::new().chain_update([u8::from(self.has_old_strings)]);
        SOURCES.iter().for_each(|(_, source)| hash.update(source));
        let headers = WalkDir::new(self.headers.join("classad")).follow_links(true);
        for header in headers.sort_by_file_name() {
            let path = header?.into_path();
            if path.is_file() {
                hash.update(crc32fast::hash(&fs::read(path)?).to_le_bytes());
            }
        }
        Ok(hash)
    }

    fn compile(&self, object: &Path) -> Result<(), Error> {
        for (name, source) in SOURCES {
            fs::write(object.with_file_name(name), source).map_err(Error::at(object))?;
        }
        // `-idirafter`, since `-isystem /usr/include` would break the standard headers.
        let is_standard = self.headers == Path::new("/usr/include");
        self.run_compiler(object, |compile| {
            compile
                .args(["-c", "-fno-access-control", "-fno-plt"])
                .arg(object.with_file_name("shim.cc"));
            compile.args(self.has_old_strings.then_some("-D_GLIBCXX_USE_CXX11_ABI=0"));
            compile.arg(if is_standard { "-idirafter" } else { "-isystem" }).arg(&self.headers);
        })
    }

    fn run_compiler(&self, output: &Path, add: impl FnOnce(&mut Command)) -> Result<(), Error> {
        let failed = |output: String| Error::Compile { prefix: self.prefix.clone(), output };
        let target = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
        let mut build = cc::Build::new();
        build.cpp(true).std("c++20").opt_level(2).debug(false).target(&target).host(&target);
        build.cargo_metadata(false).cargo_warnings(false).out_dir(output.with_file_name(""));
        let compiler = build.try_get_compiler().map_err(|error| failed(error.to_string()))?;
        let mut command = compiler.to_command();
        add(command.args(["-fno-sanitize=all", "-o"]).arg(output));
        let ran = command.output().map_err(|error| failed(error.to_string()))?;
        let complaint = String::from_utf8_lossy(&ran.stderr);
        let start: Vec<_> = complaint.lines().take(MOST_LINES).collect();
        if ran.status.success() { Ok(()) } else { Err(failed(start.join("\n"))) }
    }
}
