//! Names the functions of a stack from the symbol tables, quickly enough for every crash.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;

use object::{Object, ObjectSymbol, ReadCache, SymbolKind};

use crate::Installation;
use crate::symbols::short;
use crate::wire::IN_UTILITIES;

/// Each function's first address and mangled name, in order.
type Symbols = Vec<(u64, String)>;

#[derive(Debug)]
pub struct FunctionNames {
    installation: Installation,
    /// Of libclassad and of libcondor_utils, each read when it is first needed.
    symbols: [Option<Symbols>; 2],
    named: HashMap<u32, Option<String>>,
}

fn read_symbols(path: &Path) -> Option<Symbols> {
    let file = ReadCache::new(File::open(path).ok()?);
    let elf = object::File::parse(&file).ok()?;
    let mut symbols: Symbols = (elf.symbols().chain(elf.dynamic_symbols()))
        .filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.is_definition())
        .filter_map(|symbol| Some((symbol.address(), symbol.name().ok()?.into())))
        .collect();
    symbols.sort();
    Some(symbols)
}

impl FunctionNames {
    pub fn new(installation: Installation) -> FunctionNames {
        FunctionNames { installation, symbols: [None, None], named: HashMap::new() }
    }

    /// The functions of an answer's stack, without the standard library's templates.
    pub fn of(&mut self, stack: &[u32]) -> Vec<String> {
        let name = |&frame: &u32| {
            if !self.named.contains_key(&frame) {
                let name = self.look_up(frame).filter(|name| !name.contains("std::"));
                self.named.insert(frame, name);
            }
            self.named[&frame].clone()
        };
        stack.iter().filter_map(name).collect()
    }

    fn look_up(&mut self, frame: u32) -> Option<String> {
        let in_utilities = frame & IN_UTILITIES != 0;
        let installation = &self.installation;
        let symbols = self.symbols[usize::from(in_utilities)].get_or_insert_with(|| {
            let library = Some(installation.library.clone());
            let path = if in_utilities { installation.utilities.clone() } else { library };
            path.and_then(|path| read_symbols(&path)).unwrap_or_default()
        });
        let address = u64::from(frame & !IN_UTILITIES);
        let (_, name) =
            symbols[..symbols.partition_point(|(start, _)| *start <= address)].last()?;
        Some(short(&addr2line::demangle_auto(name.into(), None)))
    }
}
