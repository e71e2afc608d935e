//! The parts of a `queue` statement.

const GAPS: [char; 4] = [' ', '\t', ',', '\n'];

pub struct Queue<'q> {
    /// How many jobs there are for each item.
    pub count: &'q str,
    names: Vec<&'q str>,
    /// `in`, `from` or `matching`, and what follows.
    how: String,
    rest: &'q str,
}

impl<'q> Queue<'q> {
    pub fn of(statement: &'q str) -> Queue<'q> {
        let (mut names, mut rest, mut count) = (Vec::new(), statement, None);
        loop {
            rest = rest.trim_start_matches(GAPS);
            let before = &statement[..statement.len() - rest.len()];
            let length = rest.find([' ', '\t', ',', '(', '[']).unwrap_or(rest.len());
            let (word, after) = rest.split_at(length.max(1).min(rest.len()));
            let how = word.to_ascii_lowercase();
            if word.is_empty() {
                return Queue { count: statement.trim(), names: Vec::new(), how, rest };
            } else if ["in", "from", "matching"].contains(&&*how) {
                names.extend(names.is_empty().then_some("Item"));
                // A slice such as `[1:]` only leaves items out.
                let sliced = after.trim().strip_prefix('[').and_then(|rest| rest.split_once(']'));
                let rest = sliced.map_or(after, |(_, rest)| rest).trim();
                return Queue { count: count.unwrap_or(before).trim(), names, how, rest };
            } else if word.starts_with(|first: char| first.is_alphabetic() || first == '_') {
                count.get_or_insert(before);
                names.push(word);
            }
            rest = after;
        }
    }

    fn listed(&self) -> Option<&'q str> {
        self.rest.strip_prefix('(')?.strip_suffix(')')
    }

    /// The file that has the items.
    pub fn file(&self) -> Option<&'q str> {
        Some(self.rest)
            .filter(|rest| self.how == "from" && self.listed().is_none() && !rest.ends_with('|'))
    }

    /// Each variable with its values. It has none if they are not known.
    pub fn variables(&self, file: Option<&'q str>) -> Vec<(&'q str, Vec<&'q str>)> {
        let names = &self.names;
        let items: Vec<_> = match (&*self.how, self.listed().or(file)) {
            ("in", listed) => listed.unwrap_or(self.rest).split(GAPS).collect(),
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
}
