//! What a shared library's own file says about it.

use std::error::Error as StdError;
use std::fs::File;
use std::path::Path;

use object::read::elf::{Dyn, ElfFile64};
use object::{Endianness, Object, ObjectSection, ObjectSymbol, ReadCache, elf};

use crate::Error;

/// The symbol of `ClassAdLibraryVersion(std::string &)` under the older ABI.
const OLD_VERSION_FUNCTION: &str = "_ZN7classad21ClassAdLibraryVersionERSs";

#[derive(Default)]
pub struct Binary {
    pub soname: Option<String>,
    /// The runtime of AddressSanitizer or LeakSanitizer, which must be the first library loaded.
    pub allocator: Option<String>,
    /// It calls a sanitizer.
    pub is_sanitized: bool,
    /// It does, and names no runtime, as Clang leaves a shared library.
    pub lacks_runtime: bool,
    /// It uses the `std::string` of GCC 4, as the wheels of 23.0 do.
    pub has_old_strings: bool,
    pub checksum_of_code: u32,
}

impl Binary {
    pub fn read(path: &Path) -> Result<Binary, Error> {
        let file = ReadCache::new(File::open(path).map_err(Error::at(path))?);
        Binary::parse(&file).map_err(|error| {
            Error::Install(format!("{} is no shared library: {error}", path.display()))
        })
    }

    fn parse(file: &ReadCache<File>) -> Result<Binary, Box<dyn StdError>> {
        let library = ElfFile64::<Endianness, _>::parse(file)?;
        let (endian, sections) = (library.endian(), library.elf_section_table());
        let (entries, link) = sections.dynamic(endian, file)?.ok_or("it is not linked as one")?;
        let strings = sections.strings(endian, file, link)?;
        let names = |tag| {
            let tagged = entries.iter().filter(move |entry| entry.tag(endian) == tag);
            let names = tagged.filter_map(|entry| entry.string(endian, strings).ok());
            names.map(|name| String::from_utf8_lossy(name).into_owned())
        };
        let runtime = |kinds: &[&str]| {
            let is_it = |name: &str, kind| {
                ["lib", "libclang_rt."]
                    .iter()
                    .any(|start| name.starts_with(&format!("{start}{kind}")))
            };
            names(elf::DT_NEEDED).find(|name| kinds.iter().any(|kind| is_it(name, kind)))
        };
        let imports =
            library.dynamic_symbols().filter(|symbol| symbol.is_undefined() && !symbol.is_weak());
        let is_sanitized = imports
            .filter_map(|symbol| symbol.name().ok())
            .any(|name| name.starts_with("__asan_") || name.starts_with("__ubsan_"));
        let mut symbols = library.dynamic_symbols().filter_map(|symbol| symbol.name().ok());
        let has_old_strings = symbols.any(|name| name == OLD_VERSION_FUNCTION);
        let code = library.section_by_name(".text").ok_or("it has no code")?;
        Ok(Binary {
            soname: names(elf::DT_SONAME).next(),
            allocator: runtime(&["asan", "lsan"]),
            is_sanitized,
            has_old_strings,
            lacks_runtime: is_sanitized && runtime(&["asan", "ubsan"]).is_none(),
            checksum_of_code: crc32fast::hash(code.data()?),
        })
    }
}
