//! Programs to start from: the committed seeds, and folders of one program a file.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};

use crate::files::{is_hidden, write_atomically};
use crate::input::{Reading, Source};
use crate::model::{Op, Program, Settings};
use crate::syntax::Node;
use crate::text::short_hash;

static SEEDS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/corpus/seeds");
const DICTIONARY: &str = include_str!("../../corpus/classad.dict");

/// The seeds are built in, so that no flag and no checkout is needed to use them.
pub fn seeds() -> Vec<Program> {
    let read = |file: &include_dir::File<'_>| {
        Program::from_bytes(file.contents(), &Settings::default()).ok()
    };
    SEEDS.files().filter_map(read).collect()
}

/// The words of a dictionary in libFuzzer's format, whose only escapes here are `\\` and `\"`.
pub fn dictionary() -> Vec<Vec<u8>> {
    let words = DICTIONARY.lines().filter(|line| line.starts_with('"'));
    words.filter_map(|line| serde_json::from_str::<String>(line).ok()).map(Vec::from).collect()
}

/// The programs of a folder, by file name. A file with a broken header is passed over, as
/// the fuzz targets pass it over.
pub fn load(folder: &Path, defaults: &Settings) -> Result<Vec<Program>> {
    let mut programs = Vec::new();
    for file in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let file = file?;
        if file.file_type().is_file() && !is_hidden(file.path()) {
            let bytes = fs::read(file.path())
                .with_context(|| format!("cannot read {}", file.path().display()))?;
            programs.extend(Program::from_bytes(&bytes, defaults).ok());
        }
    }
    Ok(programs)
}

/// Adds programs to a folder, and returns their files' names.
pub fn save(folder: &Path, programs: &[Program]) -> Result<Vec<String>> {
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let save = |program: &Program| {
        let (bytes, name) = (program.to_bytes(), format!("{}.ad", short_hash(program.to_bytes())));
        if !folder.join(&name).exists() {
            write_atomically(&folder.join(&name), &bytes)?;
        }
        Ok(name)
    };
    programs.iter().map(save).collect()
}

/// The programs of a folder, or the ads of a file in any form.
pub fn read(path: &Path, defaults: &Settings) -> Result<Vec<Program>> {
    if path.is_dir() {
        return load(path, defaults);
    }
    let (reading, mut programs) =
        (Reading { settings: defaults.clone(), ..Reading::default() }, Vec::new());
    Source::File(path.into())
        .read(&reading, &mut |item| item.map(|item| programs.push(item.program)))?;
    Ok(programs)
}

/// Adapts programs to a run of `operations`. One whose operation and form are among them is kept.
/// Any other is reprinted for the first operation that takes as many ads.
pub fn fitted(programs: Vec<Program>, operations: &[Settings]) -> Vec<Program> {
    let fit = |program: Program| {
        let Settings { op, form, .. } = program.settings;
        if operations.iter().any(|asked| (asked.op, asked.form) == (op, form)) {
            return Some(program);
        }
        let same_shape = |asked: &&Settings| {
            asked.form == asked.plainest_form()
                && asked.op.has_two_ads() == op.has_two_ads()
                && (asked.op == Op::Edit) == (op == Op::Edit)
        };
        Some(Node::of(&program)?.written(operations.iter().find(same_shape)?))
    };
    programs.into_iter().filter_map(fit).collect()
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;

    use super::*;
    use crate::model::Form;
    use crate::syntax::without_secrets;

    #[test]
    fn a_saved_ad_has_no_secret_in_any_form() {
        let ad: classad::Ad =
            r#"[Name="slot1"; ClaimId="<10.0.0.7:9618>#hunter2[Crypto=\"AES\";]"]"#.parse().unwrap();
        for form in [Form::New, Form::Long, Form::Json, Form::Xml] {
            let folder = tempfile::tempdir().unwrap();
            let (file, corpus) = (folder.path().join("ads"), folder.path().join("corpus"));
            fs::write(&file, ad.print(form.native()).unwrap()).unwrap();
            let ads = read(&file, &Settings::default()).unwrap().into_iter().map(without_secrets);
            save(&corpus, &fitted(ads.collect(), &[Settings::default()])).unwrap();
            assert_eq!(
                load(&corpus, &Settings::default()).unwrap()[0].text.replace(" ", "").as_bstr(),
                r#"[Name="slot1";ClaimId="<11.1.1.1:1111>#xxxxxx1[xxxxxx=\"xxx\";]"]"#,
                "{form}"
            );
        }
    }
}
