//! The variables of a `queue` statement.

/// Each variable with its values. A variable has none if they come from a file or from file names.
pub fn variables(statement: &str) -> Vec<(&str, Vec<&str>)> {
    const GAPS: [char; 4] = [' ', '\t', ',', '\n'];
    let (mut names, mut rest) = (Vec::new(), statement);
    let how = loop {
        rest = rest.trim_start_matches(GAPS);
        let (word, after) =
            rest.split_at(rest.find([' ', '\t', ',', '(', '[']).unwrap_or(rest.len()));
        rest = after;
        match &*word.to_ascii_lowercase() {
            "" => return Vec::new(),
            how @ ("in" | "from" | "matching") => break how.to_owned(),
            _ => names
                .extend(word.starts_with(|first: char| !first.is_ascii_digit()).then_some(word)),
        }
    };
    names.extend(names.is_empty().then_some("Item"));
    // A slice such as `[1:]` only leaves items out.
    let rest = rest
        .trim()
        .strip_prefix('[')
        .and_then(|rest| rest.split_once(']'))
        .map_or(rest, |cut| cut.1);
    let listed = rest.trim().strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let items: Vec<_> = match (&*how, listed) {
        ("in", _) => listed.unwrap_or(rest).split(GAPS).collect(),
        ("from", Some(lines)) => lines.lines().map(str::trim).collect(),
        _ => Vec::new(),
    };
    let mut columns: Vec<_> = names.iter().map(|name| (*name, Vec::new())).collect();
    for mut item in items.into_iter().filter(|item| !item.is_empty()) {
        for (position, (_, values)) in columns.iter_mut().enumerate() {
            // The last variable takes the rest of the line.
            let cut = item.split_once(GAPS).filter(|_| position + 1 < names.len());
            let (own, rest) = cut.unwrap_or((item, ""));
            values.extend((!values.contains(&own)).then_some(own));
            item = rest.trim_start_matches(GAPS);
        }
    }
    columns
}
