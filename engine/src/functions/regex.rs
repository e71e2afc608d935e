//! Matching and substituting with regular expressions.

use pcre2::bytes::CaptureLocations;

use super::pattern::Pattern;
use super::{Call, error_first};
use crate::eval::{Eval, Evaluator, Val, catching_abort};

const NO_OPTIONS: Val<'static> = Val::String(b"");

pub(super) fn regexp<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    let values = call.all(evaluator, [NO_OPTIONS; 3])?;
    let [Val::String(pattern), Val::String(target), Val::String(options)] = values else {
        return Ok(error_first(&values));
    };
    let Some(pattern) = Pattern::new(evaluator, pattern, options)? else { return Ok(Val::Error) };
    Ok(pattern.matches(evaluator, target)?.map_or(Val::Error, Val::Boolean))
}

pub(super) fn regexp_member<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    let values = call.all(evaluator, [NO_OPTIONS; 3])?;
    let [Val::String(pattern), Val::List(list), Val::String(options)] = values else {
        return Ok(error_first(&values));
    };
    // Here a bad pattern matches nothing, and is no error.
    let pattern = Pattern::new(evaluator, pattern, options)?;
    let mut without_match = Val::Boolean(false);
    for element in list.elements() {
        match (catching_abort(evaluator.element(element))?, &pattern) {
            (Val::String(text), Some(pattern))
                if pattern.matches(evaluator, text)? == Some(true) =>
            {
                return Ok(Val::Boolean(true));
            }
            (Val::String(_), _) => {}
            (Val::Undefined, _) => without_match = Val::Undefined,
            _ => return Ok(Val::Error),
        }
    }
    Ok(without_match)
}

/// `implied` are the options that the function's name stands for.
pub(super) fn substitute<'a>(
    evaluator: &mut Evaluator<'a>,
    call: &Call<'a>,
    implied: &[u8],
) -> Eval<'a> {
    let values = call.all(evaluator, [NO_OPTIONS; 4])?;
    let [Val::String(source), Val::String(target), Val::String(template), Val::String(options)] =
        values
    else {
        return Ok(error_first(&values));
    };
    let [full, global] =
        [b'f', b'g'].map(|option| implied.contains(&option) || options.contains(&option));
    let Some(ordinary) = Pattern::new(evaluator, source, options)? else { return Ok(Val::Error) };
    // After an empty match, only a longer match at the very same place is sought.
    let mut in_place: Option<Pattern> = None;
    let (mut out, mut offset, mut groups) = (Vec::new(), 0, ordinary.groups());
    loop {
        let pattern = in_place.as_ref().unwrap_or(&ordinary);
        let Some(found) = pattern.find(evaluator, target, offset, &mut groups)? else {
            return Ok(Val::Error);
        };
        let Some((start, end)) = groups.get(0).filter(|_| found) else {
            if in_place.take().is_none() {
                break;
            }
            // There is no longer match here, so skip one byte. It is copied even without the option
            // `f`, and at the end of the target the result is `error`.
            let Some(&byte) = target.get(offset) else { return Ok(Val::Error) };
            out.push(byte);
            offset += 1;
            continue;
        };
        if full {
            out.extend_from_slice(target.get(offset..start).unwrap_or_default());
        }
        evaluator.scan(template)?;
        if !expand(evaluator, &mut out, template, target, &groups)? {
            return Ok(Val::Error);
        }
        offset = end;
        if !global {
            break;
        }
        if start == end && in_place.is_none() {
            in_place = longer_in_place(evaluator, source, options)?;
            if in_place.is_none() {
                return Ok(Val::Error);
            }
        }
    }
    if full {
        out.extend_from_slice(&target[offset..]);
    }
    evaluator.string(&out)
}

/// Compiles `source` so that it matches only at the start offset, and never the empty string. The
/// `pcre2` crate takes no options for one match, so both go into the pattern.
fn longer_in_place(
    evaluator: &mut Evaluator<'_>,
    source: &[u8],
    options: &[u8],
) -> Result<Option<Pattern>, crate::eval::Stop> {
    // Settings such as `(*UTF)` have to stay at the front.
    let mut front = 0;
    while source[front..].starts_with(b"(*")
        && let Some(end) = memchr::memchr(b')', &source[front..])
    {
        front += end + 1;
    }
    // The second ending is for a pattern that ends inside a comment.
    for (front, ending) in [(0, "\\E)"), (0, "\n)"), (front, "\\E)")] {
        let (settings, body) = source.split_at(front);
        let anchored =
            [b"(*NOTEMPTY_ATSTART)", settings, b"\\G(?:", body, ending.as_bytes()].concat();
        if let Some(pattern) = Pattern::new(evaluator, &anchored, options)? {
            return Ok(Some(pattern));
        }
    }
    Ok(None)
}

/// Appends the template with `\0` to `\9` replaced. False if it names too high a group.
fn expand(
    evaluator: &Evaluator<'_>,
    out: &mut Vec<u8>,
    mut template: &[u8],
    target: &[u8],
    groups: &CaptureLocations,
) -> Result<bool, crate::eval::Stop> {
    let highest = (0..groups.len()).rfind(|&group| groups.get(group).is_some()).unwrap_or(0);
    loop {
        evaluator.room_for(out.len())?;
        template = match template {
            [] => return Ok(true),
            [b'\\', digit @ b'0'..=b'9', rest @ ..] => {
                let group = usize::from(digit - b'0');
                if group > highest {
                    return Ok(false);
                }
                let text = groups.get(group).and_then(|(start, end)| target.get(start..end));
                out.extend_from_slice(text.unwrap_or_default());
                rest
            }
            [byte, rest @ ..] => {
                out.push(*byte);
                rest
            }
        };
    }
}
