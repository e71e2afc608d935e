//! Look-ups in the caller's user database.

use super::string_lists::items;
use super::{Call, undefined_first};
use crate::eval::{Eval, Evaluator, Stop, Val, catching_abort, ignoring_abort};

pub(super) fn user_home<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    // Alone among the functions, this aborts on a wrong number of arguments.
    let default = match call.len() {
        1 => Val::Undefined,
        2 => catching_abort(call.argument(evaluator, 1))?,
        _ => return Err(Stop::Abort),
    };
    let user = ignoring_abort(call.argument(evaluator, 0))?;
    if let (Val::String(user), Some(users)) = (user, &evaluator.settings.users)
        && let Some(home) = users.home(user)
    {
        return evaluator.string(&home);
    }
    Ok(match (default, user) {
        (Val::String([_, ..]), _) => default,
        (_, Val::String(_)) => Val::Undefined,
        _ => undefined_first(&[user]),
    })
}

pub(super) fn user_map<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    let [map, user, preferred, default] = call.values(evaluator)?;
    let groups = match (map, user, &evaluator.settings.users) {
        (Val::Error, ..) | (_, Val::Error, _) => return Ok(Val::Error),
        (Val::String(map), Val::String(user), Some(users)) => users.groups(map, user),
        _ => None,
    };
    let Some(groups) = groups else { return Ok(default) };
    if call.len() == 2 {
        return evaluator.string(&groups);
    }
    let is_preferred =
        |group: &&[u8]| matches!(preferred, Val::String(name) if name.eq_ignore_ascii_case(group));
    match items(&groups, b",").find(is_preferred).or_else(|| items(&groups, b",").next()) {
        Some(group) => evaluator.string(group),
        None => Ok(default),
    }
}
